package delivery_test

import (
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/program/app"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
	"github.com/tonetify/govern/internal/usecase/registry"
)

// neverRetry puts every retry beyond the end of a test, so that one which does come was made due.
const neverRetry = "GOVERN_RETRY_BASE=1h"

func TestMain(m *testing.M) {
	if name := os.Getenv(programVariable); name != "" {
		app.Main(name, programs[name])
		return
	}
	pgtest.Main(m)
}

// backlog creates proposals side by side, so that they share transactions.
func backlog(env *governtest.Env, host *governtest.Host, n int, fields ...string) []string {
	env.T.Helper()
	agent, err := env.App.Registry.Authenticate(env.T.Context(), env.AgentKey)
	env.Must(err)
	ids := make([]string, n)
	var creating sync.WaitGroup
	for i := range ids {
		creating.Go(func() {
			request, err := govern.ReadProposal(agent, []byte(host.ProposalBody(fields...)), "")
			var proposal *govern.Proposal
			if err == nil {
				proposal, _, err = env.App.Proposals.Create(env.T.Context(), agent, request)
			}
			if err != nil {
				env.T.Error(err)
				return
			}
			ids[i] = proposal.ID.String()
		})
	}
	creating.Wait()
	return ids
}

func waitForDelivered(env *governtest.Env, n int) {
	env.T.Helper()
	governtest.Eventually(env.T, "the deliveries", func() bool {
		return env.Count(`SELECT count(*) FROM proposal_states WHERE delivery_state = 'delivered'`) == n
	})
}

func waitForRequests(env *governtest.Env, host *governtest.Host, n int) []governtest.Request {
	env.T.Helper()
	governtest.Eventually(env.T, "requests at "+host.Name, func() bool { return len(host.Requests()) >= n })
	return host.Requests()
}

func waitForAttempts(env *governtest.Env, id string, n int) (trace client.Trace) {
	env.T.Helper()
	governtest.Eventually(env.T, "attempts on record", func() bool {
		trace = env.Trace(id)
		return len(trace.Attempts) >= n
	})
	return trace
}

func waitForRunningJobs(env *governtest.Env, n int) {
	env.T.Helper()
	governtest.Eventually(env.T, "the jobs to start", func() bool {
		return env.Count(`SELECT count(*) FROM river_job WHERE state = 'running'`) == n
	})
}

// waitForNoJobs returns once nothing is left that could make an attempt.
func waitForNoJobs(env *governtest.Env) {
	env.T.Helper()
	governtest.Eventually(env.T, "the jobs to end", func() bool {
		return env.Count(`SELECT count(*) FROM river_job WHERE finalized_at IS NULL`) == 0
	})
}

func wantEachSentOnce(t *testing.T, host *governtest.Host, n int) {
	t.Helper()
	requests, distinct := host.Requests(), map[string]bool{}
	for _, request := range requests {
		distinct[request.ProposalID] = true
	}
	if len(requests) != n || len(distinct) != n {
		t.Errorf("%s got %d requests for %d proposals, want %d of each", host.Name, len(requests), len(distinct), n)
	}
}

func statuses(trace client.Trace) (facts []client.Status) {
	for _, fact := range trace.Facts {
		facts = append(facts, fact.Status)
	}
	return facts
}

func reimport(env *governtest.Env, host *governtest.Host, registration string) {
	env.T.Helper()
	_, err := env.App.Registry.Import(env.T.Context(), env.Operator, []byte(registration),
		registry.ImportOptions{Host: host.Name, Env: map[string]string{"HOST_KEY": host.Key}})
	env.Must(err)
}

func saying(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}
}

// stall is a sink that answers nothing until it is released, or its test ends.
type stall struct {
	released chan struct{}
	release  func()
	waiting  atomic.Int64
}

func newStall(t *testing.T) *stall {
	s := &stall{released: make(chan struct{})}
	s.release = sync.OnceFunc(func() { close(s.released) })
	go func() {
		<-t.Context().Done()
		s.release()
	}()
	return s
}

func (s *stall) serve(_ http.ResponseWriter, r *http.Request) {
	s.waiting.Add(1)
	defer s.waiting.Add(-1)
	select {
	case <-s.released:
	case <-r.Context().Done():
	}
}
