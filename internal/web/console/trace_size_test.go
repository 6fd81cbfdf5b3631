package console_test

import (
	"strings"
	"testing"

	"github.com/tonetify/govern/internal/testkit/governtest"
)

func TestProposalPageSaysHowManyAttemptsAreLeftOut(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	id := env.Host("shop", nil).Propose()
	env.Exec(`INSERT INTO attempts (proposal_id, started_at, number, duration_ms, status_code, error, reply)
		SELECT $1, now(), n, 1, 503, 'the host answered 503', '' FROM generate_series(1, 1500) n`, id)
	admin := signIn(env, env.AdminKey)
	wantText(t, admin.page("/console/proposals/"+id), "Attempt 1:", "leaves out a further 500 of the attempts", "Attempt 1500:")
	if !strings.Contains(admin.get("/console/proposals/"+id+"/trace.json").Body, `"attempts_omitted":500`) {
		t.Error("the download does not say how many attempts it leaves out")
	}
}
