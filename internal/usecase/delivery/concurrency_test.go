package delivery_test

import (
	"net/http"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

const neverTimeOut = "GOVERN_DELIVERY_TIMEOUT=10m"

func TestHangingHostFillsOnlyItsOwnSlots(t *testing.T) {
	t.Parallel()
	const concurrency, openToAny, copies = 32, 6, 2000
	env := governtest.NewWithoutWorker(t, neverTimeOut)
	hanging, healthy := env.Host("hanging", newStall(t).serve), env.Host("healthy", nil)
	original := hanging.Propose()
	env.Clone(original, copies)
	env.Exec(`WITH jobs AS (INSERT INTO river_job (kind, queue, max_attempts, args)
			SELECT j.kind, j.queue, j.max_attempts, jsonb_build_object('id', p.id) FROM river_job j, proposals p WHERE p.id <> $1
			RETURNING id, (args ->> 'id')::uuid AS proposal_id)
		UPDATE proposal_states s SET job_id = jobs.id FROM jobs WHERE s.proposal_id = jobs.proposal_id`, original)
	env.StartWorker()
	waitForRequests(env, hanging, openToAny)

	// Not one of the hanging attempts ends, yet these go through.
	for range 10 {
		env.WaitForStatus(healthy.Propose(), client.StatusDelivered)
	}
	if got := len(hanging.Requests()); got > concurrency {
		t.Errorf("the hanging host got %d requests, want at most %d", got, concurrency)
	}
}

func TestMoreAttemptsThanConnections(t *testing.T) {
	t.Parallel()
	const concurrency, openToAny = 200, 25
	env := governtest.New(t, neverTimeOut, "GOVERN_SINK_CONCURRENCY=200")
	sink := newStall(t)
	host := env.Host("shop", nil)
	host.Answer(func(w http.ResponseWriter, r *http.Request) {
		sink.serve(w, r)
		host.Report(r.Header.Get("Webhook-Id"), "accepted")
	})
	backlog(env, host, concurrency+20)
	waitForRequests(env, host, openToAny)
	if inFlight := sink.waiting.Load(); inFlight > concurrency {
		t.Errorf("%d attempts are in flight, want at most %d", inFlight, concurrency)
	}
	sink.release()
	waitForDelivered(env, concurrency+20)
	if accepted := env.Count(`SELECT count(*) FROM proposal_states WHERE status = 'accepted'`); accepted != concurrency+20 {
		t.Errorf("%d proposals are accepted, want all", accepted)
	}
}

func TestSeveralWorkersDeliverEachProposalOnce(t *testing.T) {
	t.Parallel()
	const each = 150
	env := governtest.New(t)
	env.StartWorker()
	env.StartWorker()
	hosts := []*governtest.Host{env.Host("shop", nil), env.Host("bank", nil)}
	for range 3 {
		for _, host := range hosts {
			backlog(env, host, each/3)
		}
	}
	waitForDelivered(env, each*len(hosts))
	waitForNoJobs(env)
	for _, host := range hosts {
		wantEachSentOnce(t, host, each)
	}
}

func TestGracefulStopRepeatsNothing(t *testing.T) {
	t.Parallel()
	const concurrency, waiting = 1, 40
	env := governtest.NewWithoutWorker(t, neverTimeOut, "GOVERN_SINK_CONCURRENCY=1")
	sink := newStall(t)
	host := env.Host("shop", sink.serve)
	backlog(env, host, waiting)
	stop := env.StartWorker()
	waitForRequests(env, host, concurrency)

	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		stop()
	}()
	host.Answer(nil)
	env.StartWorker()
	waitForDelivered(env, waiting-concurrency)
	select {
	case <-stopped:
		t.Fatal("the worker stopped with attempts in flight")
	default:
	}

	sink.release()
	<-stopped
	if recorded := env.Count(`SELECT count(*) FROM attempts`); recorded != waiting {
		t.Errorf("%d attempts are on record once the worker has stopped, want %d", recorded, waiting)
	}
	waitForNoJobs(env)
	wantEachSentOnce(t, host, waiting)
}
