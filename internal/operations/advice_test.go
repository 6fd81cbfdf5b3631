package operations_test

import (
	"testing"

	"github.com/tonetify/govern/internal/operations"
)

func TestAdviceIsSafeToPaste(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		health                           operations.Health
		name, lastError, workspace, want string
	}{
		{operations.HealthFailing, "shop", "the host answered 500", "default", "govern redeliver --host=shop"},
		{operations.HealthFailing, "-shop", "the host answered 401", "default", "govern host rotate-key --env NEW_KEY --overlap 24h -- -shop"},
		{operations.HealthDown, "it's $(id)", "", "default", `govern import FILE --env NAME --host='it'\''s $(id)'`},
		{operations.HealthAttention, "shop", "the host answered 401", "staging", "govern --workspace=staging discrepancies list"},
	} {
		host := operations.HostStatus{Health: c.health}
		host.Name, host.LastError = c.name, c.lastError
		if got := host.Advice(c.workspace).Command; got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
