package delivery_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/governtest"
)

func TestLoneProposalNoticesItsHostsReturnWhateverItsBackoff(t *testing.T) {
	t.Parallel()
	env := governtest.New(t, "GOVERN_RETRY_BASE=1h")
	host := env.Host("shop", governtest.Answering(http.StatusBadGateway, http.StatusOK))
	if got := env.WaitForStatus(host.Propose(), client.StatusDelivered); got.Delivery.Attempts != 2 {
		t.Errorf("delivered after %d attempts, want 2", got.Delivery.Attempts)
	}
}

func TestSilentHostIsNotDownIfAnotherWorkerReachedItOrNothingWaits(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	env.Host("idle", nil)
	env.Host("reached", nil).Propose()
	env.Host("silent", nil).Propose()
	env.Exec(`UPDATE host_health SET last_success_at = now() WHERE host_id = (SELECT id FROM hosts WHERE name = 'reached')`)
	for name, want := range map[string]int{"idle": 0, "reached": 0, "silent": 1} {
		id := env.Count(`SELECT id FROM hosts WHERE name = $1`, name)
		env.Must(env.App.DB.MarkSilentHostDown(t.Context(), int64(id), time.Now().Add(-time.Minute)))
		if got := env.Count(`SELECT count(down_since) FROM host_health WHERE host_id = $1`, id); got != want {
			t.Errorf("%s: marked down %d times, want %d", name, got, want)
		}
	}
}
