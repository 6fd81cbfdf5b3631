package delivery_test

import (
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/migrations"
)

// carryOver gives the host the health that it had before there were holds, and repeats that part of the migration.
func carryOver(env *governtest.Env, health string) {
	env.T.Helper()
	migration, err := fs.ReadFile(migrations.Files, "00003_holds.sql")
	env.Must(err)
	_, update, _ := strings.Cut(string(migration), "UPDATE host_health")
	env.Exec(`ALTER TABLE host_health ADD probe_at timestamptz, ADD wake_at timestamptz;
		UPDATE host_health SET outage = NULL, ` + health + `; UPDATE host_health` + update)
}

func TestHostThatWasDownBeforeTheUpgradeStaysDown(t *testing.T) {
	t.Parallel()
	const waiting = 20
	env := governtest.NewWithoutWorker(t, neverRetry)
	host := env.Host("shop", governtest.Answering(http.StatusServiceUnavailable))
	backlog(env, host, waiting)
	carryOver(env, `down_since = now() - interval '1 hour', probe_at = now(), failed_probes = 3600`)
	waitForTroubles(env, "held the whole host")
	env.StartWorker()
	waitForFailedProbes(env, 3601)
	if attempts := env.Count(`SELECT count(*) FROM attempts`); attempts != 0 {
		t.Errorf("%d attempts were not probes", attempts)
	}
	host.Answer(nil)
	waitForDelivered(env, waiting)
}

func TestBacklogThatWasRejectedBeforeTheUpgradeIsDueWithTheFirstDelivery(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t, neverRetry)
	host := env.Host("shop", governtest.Answering(http.StatusUnauthorized, http.StatusOK))
	stop := env.StartWorker()
	waitForAttempts(env, host.Propose(), 1)
	stop()
	carryOver(env, `last_failure_at = now()`)
	env.StartWorker()
	host.Propose()
	waitForDelivered(env, 2)
}
