package client_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/testkit/lossy"
)

const approvedPayload = `{"z":9007199254740993,"a":1.10}`

// An execution is an accepted proposal that a grant covers.
type execution struct {
	*fixture
	id, grantID string
	runs        atomic.Int32
}

func startExecution(t *testing.T, options ...client.Option) *execution {
	t.Helper()
	e := &execution{fixture: start(t, options...)}
	e.grantID = strings.TrimSpace(e.CLI("grant", "create", "--host", "shop", "--kinds", "refund_order").Stdout)
	e.id = e.shop.Propose(`"payload":` + approvedPayload)
	e.shop.Report(e.id, "accepted").Want(http.StatusOK)
	return e
}

// run executes an action that ends as result says.
func (e *execution) run(ctx context.Context, result func() error) (*client.Proposal, error) {
	return e.host.Execute(ctx, e.id, func(_ context.Context, action client.Action) (any, error) {
		e.runs.Add(1)
		if action.Kind != "refund_order" || string(action.Payload) != approvedPayload || action.PermitID == "" {
			e.T.Errorf("acted on %+v", action)
		}
		return map[string]int{"refund": 7}, result()
	})
}

func succeed() error { return nil }

// want checks how often the action ran, and the state of each permit on record.
func (e *execution) want(runs int32, permits string) {
	e.T.Helper()
	var states []string
	for _, permit := range e.Trace(e.id).Permits {
		states = append(states, permit.State)
	}
	if got := strings.Join(states, " "); e.runs.Load() != runs || got != permits {
		e.T.Errorf("ran %d times with the permits %q, want %d with %q", e.runs.Load(), got, runs, permits)
	}
}

func unsettled(t *testing.T, err error, want client.Outcome) client.Receipt {
	t.Helper()
	owed, ok := errors.AsType[*client.UnsettledError](err)
	if !ok || owed.Receipt.Outcome != want || !strings.Contains(err.Error(), owed.Receipt.PermitID) {
		t.Fatalf("got the error %v, want a receipt owed with the outcome %q", err, want)
	}
	return owed.Receipt
}

func TestExecuteActsOnceWhateverIsLost(t *testing.T) {
	t.Parallel()
	type plan map[string][]lossy.Fault
	for _, tt := range []struct {
		name    string
		plan    plan
		permits string
	}{
		{"nothing", nil, "succeeded"},
		{"the permit request", plan{"permits": {lossy.LoseRequest}}, "succeeded"},
		{"the permit", plan{"permits": {lossy.LoseReply}}, "void succeeded"},
		{"the redemption", plan{"redeem": {lossy.LoseRequest}}, "void succeeded"},
		{"the redemption's reply", plan{"redeem": {lossy.LoseReply}}, "failed succeeded"},
		{"the redemption, to a proxy's 502", plan{"redeem": {lossy.Answer(502, "<html>")}}, "void succeeded"},
		{"the redemption, to a proxy's 200", plan{"redeem": {lossy.Answer(200, "{}")}}, "void succeeded"},
		{"the receipt", plan{"receipts": {lossy.LoseRequest, lossy.Answer(401, `{"code":"unauthenticated"}`)}}, "succeeded"},
		{"the receipt's reply", plan{"receipts": {lossy.LoseReply}}, "succeeded"},
		{"a reply at every step", plan{
			"permits": {lossy.LoseReply}, "redeem": {lossy.LoseReply}, "receipts": {lossy.LoseReply, lossy.Pass, lossy.LoseReply},
		}, "void failed succeeded"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			e := startExecution(t)
			for step, faults := range tt.plan {
				e.network.Plan(step, faults...)
			}
			p, err := e.run(t.Context(), succeed)
			must(t, err)
			equal(t, "status", p.Status, client.StatusExecuted)
			equal(t, "discrepancies", len(p.Discrepancies), 0)
			receipts := e.Trace(e.id).Receipts
			equal(t, "evidence", string(receipts[len(receipts)-1].Evidence), `{"refund":7}`)

			_, err = e.run(t.Context(), succeed)
			wantError(t, err, client.ErrNotAccepted)
			e.want(1, tt.permits)
		})
	}
}

func TestExecuteNeverActsUnapproved(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		name string
		// meanwhile happens after the permit is issued, and before it is redeemed.
		meanwhile func(*execution)
		want      client.Code
	}{
		{"rejected", func(e *execution) { e.shop.Report(e.id, "rejected") }, client.ErrNotAccepted},
		{"revoked", func(e *execution) { e.CLI("grant", "revoke", e.grantID) }, client.ErrNoAuthority},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			e := startExecution(t)
			e.network.Plan("redeem", func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				tt.meanwhile(e)
				server.ServeHTTP(w, r)
			})
			_, err := e.run(t.Context(), succeed)
			wantError(t, err, tt.want)
			equal(t, "runs", e.runs.Load(), 0)
		})
	}
}

func TestExecuteAsksAgainForAReplacedPermit(t *testing.T) {
	t.Parallel()
	e := startExecution(t)
	e.network.Plan("redeem", func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		e.Post(e.shop.Key, "/api/action-proposals/"+e.id+"/permits", "")
		server.ServeHTTP(w, r)
	})
	_, err := e.run(t.Context(), succeed)
	must(t, err)
	e.want(1, "void void succeeded")
}

func TestExecuteLeavesAPermitThatAnotherSpent(t *testing.T) {
	t.Parallel()
	e := startExecution(t)
	e.network.Plan("redeem", lossy.SendTwice)
	_, err := e.run(t.Context(), succeed)
	wantError(t, err, client.ErrPermitSpent)
	e.want(0, "redeemed")
}

func TestExecuteFollowsNoRedirect(t *testing.T) {
	t.Parallel()
	e := startExecution(t, client.WithHTTPClient(http.DefaultClient))
	e.network.Plan("redeem", lossy.Answer(http.StatusTemporaryRedirect, "", "Location", "/api/execution-permits/redeem"))
	_, err := e.run(t.Context(), succeed)
	equal(t, "error", fmt.Sprint(err), "govern: 307 Temporary Redirect")
	e.want(0, "issued")
}

func TestExecuteDoesNotDrainAGrant(t *testing.T) {
	t.Parallel()
	e := startExecution(t)
	e.network.Plan("redeem", slices.Repeat([]lossy.Fault{lossy.LoseReply}, 10)...)
	_, err := e.run(t.Context(), succeed)
	equal(t, "failed", err != nil, true)
	e.want(0, "failed failed failed")
}

func TestExecuteRunsAgainOnlyIfNothingChanged(t *testing.T) {
	t.Parallel()
	e := startExecution(t)
	cause := errors.New("訂單已結案" + strings.Repeat("。", 1<<20))
	_, err := e.run(t.Context(), func() error { return fmt.Errorf("refund: %w", client.NothingChanged(cause)) })
	wantError(t, err, cause)
	p := e.Proposal(e.id)
	equal(t, "status", p.Status, client.StatusAccepted)
	equal(t, "reason", strings.HasPrefix(p.Execution.Reason, "refund: 訂單已結案。"), true)

	_, err = e.run(t.Context(), succeed)
	must(t, err)
	e.want(2, "failed succeeded")
}

func TestExecuteSendsNoReceiptForAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	for name, cause := range map[string]error{
		"a plain error":         context.DeadlineExceeded,
		"one part of two known": errors.Join(client.NothingChanged(errors.New("no stock")), context.DeadlineExceeded),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := startExecution(t)
			_, err := e.run(t.Context(), func() error { return cause })
			wantError(t, err, context.DeadlineExceeded)
			receipt := unsettled(t, err, "")

			_, err = e.run(t.Context(), succeed)
			wantError(t, err, client.ErrPermitOutstanding)
			e.want(1, "redeemed")

			receipt.Outcome = client.OutcomeSucceeded
			_, err = e.host.SendReceipt(t.Context(), e.id, receipt)
			must(t, err)
			e.want(1, "succeeded")
		})
	}
}

func TestExecuteTreatsAPanicAsACrash(t *testing.T) {
	t.Parallel()
	e := startExecution(t)
	func() {
		defer func() { equal(t, "panic", recover(), any("halfway")) }()
		_, _ = e.run(t.Context(), func() error { panic("halfway") })
	}()
	_, err := e.run(t.Context(), succeed)
	wantError(t, err, client.ErrPermitOutstanding)
	e.want(1, "redeemed")
}

func TestExecuteSettlesAfterItsContextEnds(t *testing.T) {
	t.Parallel()
	t.Run("during the action", func(t *testing.T) {
		t.Parallel()
		e := startExecution(t)
		e.network.Plan("receipts", lossy.LoseRequest, lossy.LoseRequest)
		ctx, cancel := context.WithCancel(t.Context())
		_, err := e.run(ctx, func() error { cancel(); return nil })
		must(t, err)
		e.want(1, "succeeded")
	})
	t.Run("during the redemption", func(t *testing.T) {
		t.Parallel()
		e := startExecution(t)
		ctx, cancel := context.WithCancel(t.Context())
		e.network.Plan("redeem", func(_ http.ResponseWriter, r *http.Request, server http.Handler) {
			server.ServeHTTP(httptest.NewRecorder(), r)
			cancel()
			<-r.Context().Done()
		})
		_, err := e.run(ctx, succeed)
		wantError(t, err, context.Canceled)
		e.want(0, "failed")
	})
}

func TestExecuteHandsBackAReceiptThatItCouldNotSend(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		name    string
		redeem  lossy.Fault
		result  error
		runs    int32
		outcome client.Outcome
	}{
		{"after success", lossy.Pass, nil, 1, client.OutcomeSucceeded},
		{"after failure", lossy.Pass, client.NothingChanged(errors.New("no stock")), 1, client.OutcomeFailed},
		{"after a lost redemption", lossy.LoseReply, nil, 0, client.OutcomeFailed},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			e := startExecution(t, client.WithRetryWindow(0))
			e.network.Plan("redeem", tt.redeem)
			e.network.Plan("receipts", lossy.LoseRequest)
			_, err := e.run(t.Context(), func() error { return tt.result })
			receipt := unsettled(t, err, tt.outcome)
			e.want(tt.runs, "redeemed")

			_, err = e.host.SendReceipt(t.Context(), e.id, receipt)
			must(t, err)
			e.want(tt.runs, string(tt.outcome))
		})
	}
}

func TestRacingExecutorsActOnce(t *testing.T) {
	t.Parallel()
	e := startExecution(t)
	var executors sync.WaitGroup
	var winners atomic.Int32
	for range 16 {
		executors.Go(func() {
			if _, err := e.run(t.Context(), succeed); err == nil {
				winners.Add(1)
			}
		})
	}
	executors.Wait()
	equal(t, "runs", e.runs.Load(), 1)
	equal(t, "winners", winners.Load(), 1)
}
