package status_test

import (
	"testing"

	"github.com/tonetify/govern/internal/usecase/status"
)

func TestAdviceIsSafeToPaste(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		health                           status.Health
		name, lastError, workspace, want string
	}{
		{status.HealthFailing, "shop", "the host answered 500", "default", "govern redeliver --host=shop"},
		{status.HealthFailing, "-shop", "the host answered 401", "default", "govern host rotate-key --env NEW_KEY --overlap 24h -- -shop"},
		{status.HealthDown, "it's $(id)", "", "default", `govern import FILE --env NAME --host='it'\''s $(id)'`},
		{status.HealthAttention, "shop", "the host answered 401", "staging", "govern --workspace=staging discrepancies list"},
	} {
		host := status.Host{Health: c.health}
		host.Name, host.LastError = c.name, c.lastError
		if got := host.Advice(c.workspace).Command; got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
