package delivery_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

func TestSweepDeliversProposalsWithoutAJob(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	mishaps := []string{
		`DELETE FROM river_job`,
		`UPDATE river_job SET state = 'cancelled', finalized_at = now()`,
		`UPDATE river_job SET state = 'discarded', finalized_at = now()`,
		`UPDATE river_job SET state = 'completed', finalized_at = now()`,
		`UPDATE river_job SET state = 'running', attempted_at = now() - interval '40 seconds'`,
	}
	for _, mishap := range mishaps {
		env.Exec(mishap+` WHERE args ->> 'id' = $1`, host.Propose())
	}
	env.StartWorker()
	waitForDelivered(env, len(mishaps))
	wantEachSentOnce(t, host, len(mishaps))
}

func TestOnlyAProposalsOwnJobDeliversIt(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	redeliver(env, host.Propose()).Want(http.StatusOK)
	env.Exec(`INSERT INTO river_job (kind, queue, max_attempts, args) SELECT kind, queue, max_attempts, args FROM river_job`)
	env.StartWorker()
	waitForNoJobs(env)
	wantEachSentOnce(t, host, 1)
}

func TestLockedProposalHoldsBackNoOther(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	locked := host.Propose()
	release := env.Hold(`SELECT FROM proposal_states WHERE proposal_id = $1 FOR UPDATE`, locked)
	env.StartWorker()
	waitForRequests(env, host, 1)

	other := host.Propose()
	env.WaitForStatus(other, client.StatusDelivered)
	host.Report(other, "accepted").Want(http.StatusOK)
	env.WaitForStatus(env.Host("brief", nil).Propose(`"expires_in":0.01`), client.StatusExpired)
	if p := env.Proposal(locked); p.Status != client.StatusProposed {
		t.Errorf("the locked proposal is %s", p.Status)
	}

	release()
	env.WaitForStatus(locked, client.StatusDelivered)
	wantEachSentOnce(t, host, 2)
}

func TestDeliveriesOutliveTheListeningConnections(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*governtest.Link){"cut": (*governtest.Link).Cut, "silent": (*governtest.Link).Silence} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := governtest.NewWithoutWorker(t)
			host := env.Host("shop", nil)
			proxy := env.DatabaseProxy()
			env.StartWorker(proxy.Setting)
			waitForWakes := func() {
				governtest.Eventually(t, "the worker to listen", func() bool { return len(proxy.Listeners()) > 0 })
				governtest.Eventually(t, "a wake to reach it", func() bool {
					env.WaitForStatus(host.Propose(), client.StatusDelivered)
					return slices.ContainsFunc(proxy.Listeners(), (*governtest.Link).Notified)
				})
			}
			waitForWakes()

			for _, link := range proxy.Listeners() {
				fault(link)
			}
			env.WaitForStatus(host.Propose(), client.StatusDelivered)
			env.WaitForStatus(env.Host("quiet", nil).Propose(), client.StatusDelivered)
			waitForWakes()
		})
	}
}

func TestAttemptIsRecordedOnceTheDatabaseIsBack(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t, neverTimeOut)
	sink := newStall(t)
	host := env.Host("shop", sink.serve)
	proxy := env.DatabaseProxy()
	env.StartWorker(proxy.Setting)
	inFlight := host.Propose()
	waitForRequests(env, host, 1)

	proxy.Break((*governtest.Link).Cut)
	sink.release()
	meanwhile := host.Propose()
	governtest.Eventually(t, "the worker to fail twice", func() bool { return strings.Count(env.Log(), "could not keep deadlines") >= 2 })
	proxy.Mend()

	env.WaitForStatus(inFlight, client.StatusDelivered)
	env.WaitForStatus(meanwhile, client.StatusDelivered)
	wantEachSentOnce(t, host, 2)
}
