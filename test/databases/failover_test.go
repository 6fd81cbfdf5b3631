package databases_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
)

func TestEveryConnectionLeavesAPrimaryThatTurnsReadOnly(t *testing.T) {
	t.Parallel()
	r := newReplicated(t)
	doomed := r.Key(govern.KeyRequest{Role: govern.RoleAgent, Name: "doomed"})
	r.StartWorker()
	runLoop(r.Env, r.host)

	r.standby.Set("synchronous_standby_names", "")
	r.primary.Set("synchronous_standby_names", "")
	r.primary.Set("default_transaction_read_only", "on")
	pgtest.Exec(t, r.standby.URL, `SELECT pg_promote()`, `UPDATE govern.api_keys SET ends_at = now() WHERE name = 'doomed'`)

	governtest.Eventually(t, "the revocation to bite", func() bool { return r.Get(doomed, proposals).Status == http.StatusUnauthorized })
	governtest.Eventually(t, "the sessions to move", func() bool {
		const sessions = `SELECT count(*) FROM pg_stat_activity WHERE pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory')`
		return pgtest.Value[int](t, r.primary.URL, sessions) == 0 && pgtest.Value[int](t, r.standby.URL, sessions) == 1
	})
	awaitReadiness(r.Env, "", ready)
	runLoop(r.Env, r.host)
}

func TestAddressThatLeadsToAStandbyForAMomentRepeatsNothing(t *testing.T) {
	t.Parallel()
	primary := newServer(t)
	standby := primary.Standby()
	env := governtest.Install(t, primary.URL, "GOVERN_DELIVERY_TIMEOUT=2m")
	mayAnswer := make(chan struct{})
	host := env.Host("shop", func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-mayAnswer:
		case <-r.Context().Done():
		}
	})
	proxy := env.DatabaseProxy()
	env.StartWorker(proxy.Setting)
	id := host.Propose()
	governtest.Eventually(t, "the attempt", func() bool { return len(host.Requests()) == 1 })
	env.StartWorker()
	awaitWorkers(env, 2)

	proxy.LeadTo(pgtest.Address(standby.URL))
	api := env.Serve(env.New(proxy.Setting))
	awaitReadiness(env, api, "is a standby")
	wantSaid(t, env.CLIWith("", []string{proxy.Setting}, "doctor"), 1, "FAIL database the database is a standby", "skip writes")
	time.Sleep(1500 * time.Millisecond) // longer than the worker takes to notice, and to connect again
	proxy.LeadTo(pgtest.Address(primary.URL))
	awaitWorkers(env, 2)

	close(mayAnswer)
	env.WaitForStatus(id, client.StatusDelivered)
	if n := len(host.Requests()); n != 1 {
		t.Errorf("the host got %d requests, want 1", n)
	}
}

// An attempt ends while the database is away, and for longer than a job may take.
func TestAttemptIsRecordedOnceTheDatabaseIsBack(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	proxy, arrived, mayAnswer := env.DatabaseProxy(), make(chan struct{}, 2), make(chan struct{})
	host := env.Host("shop", func(http.ResponseWriter, *http.Request) {
		arrived <- struct{}{}
		<-mayAnswer
	})
	stop := env.StartWorker(proxy.Setting)
	id := host.Propose()
	<-arrived
	proxy.Break((*governtest.Link).Cut)
	env.Exec(`UPDATE river_job SET attempted_at = attempted_at - interval '45 seconds'`)
	close(mayAnswer)

	// It is told to stop meanwhile, and another worker starts.
	var stopping sync.WaitGroup
	stopping.Go(stop)
	env.StartWorker()
	time.Sleep(3 * time.Second) // the other's first sweep has come, and it has yet to take this one for dead
	proxy.Mend()
	stopping.Wait()

	if d := env.WaitForStatus(id, client.StatusDelivered).Delivery; d.Attempts != 1 || len(host.Requests()) != 1 {
		t.Errorf("%d attempts are on record and the host got %d, want one", d.Attempts, len(host.Requests()))
	}
}
