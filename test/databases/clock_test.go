package databases_test

import (
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/platform/localpg"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
	"github.com/tonetify/govern/internal/testkit/testtool"
)

func TestClocksThatDisagree(t *testing.T) {
	t.Parallel()
	libraries, _ := filepath.Glob("/usr/lib/*/faketime/libfaketime.so.1") // the pattern is valid
	if len(libraries) == 0 {
		testtool.Missing(t, "libfaketime")
	}
	for side, offset := range map[string]string{"behind": "-90", "ahead of": "+90"} {
		t.Run(side, func(t *testing.T) {
			t.Parallel()
			server := pgtest.NewServer(t, localpg.Options{Env: []string{"LD_PRELOAD=" + libraries[0], "FAKETIME=" + offset, "FAKETIME_DONT_FAKE_MONOTONIC=1"}})
			env := governtest.Install(t, server.URL)
			env.StartWorker()
			env.StartWorker()

			// It takes longer than the sweep for stuck jobs does to come round.
			slow := env.Host("slow", func(http.ResponseWriter, *http.Request) { time.Sleep(3 * time.Second) })
			slowID := slow.Propose()
			shop := env.Host("shop", governtest.Answering(http.StatusInternalServerError, http.StatusOK))
			env.WaitForStatus(shop.Propose(`"expires_in":60`), client.StatusDelivered)
			runLoop(env, shop)

			// A proposal is past its expiry as soon as either clock says so.
			for _, now := range []time.Time{time.Now(), pgtest.Value[time.Time](t, server.URL, `SELECT now()`)} {
				id := shop.Propose()
				shop.Report(id, "accepted").Want(http.StatusOK)
				env.Exec(`UPDATE proposals SET expires_at = $2::timestamptz - interval '1 second' WHERE id = $1`, id, now)
				askForPermit(env, shop, id).WantProblem(http.StatusConflict, "proposal_expired")
			}

			env.WaitForStatus(slowID, client.StatusDelivered)
			if n := len(slow.Requests()); n != 1 {
				t.Errorf("the slow delivery was sent %d times", n)
			}
			wantSaid(t, env.CLI("doctor"), 0, "WARN clock the database's is 1m30s "+side, "ok feed")
		})
	}
}
