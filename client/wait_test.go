package client_test

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/testkit/lossy"
)

// before makes something happen just before a request goes through.
func before(happen func()) lossy.Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		happen()
		server.ServeHTTP(w, r)
	}
}

func (f *fixture) fail(id, reason string) {
	_, err := f.host.SendReceipt(f.T.Context(), id, client.Receipt{IdempotencyKey: reason, Outcome: client.OutcomeFailed, Reason: reason})
	if err != nil {
		f.T.Error(err)
	}
}

func TestWaitGoesOnToTheOutcome(t *testing.T) {
	t.Parallel()
	f := start(t)
	id := f.shop.Propose()
	f.shop.Report(id, "accepted")
	f.fail(id, client.ReasonRedemptionUnanswered)
	f.network.Plan(id, lossy.Pass, lossy.LoseRequest, before(func() { go f.shop.Report(id, "executed") }))

	p, err := f.agent.Wait(t.Context(), id)
	must(t, err)
	equal(t, "status", p.Status, client.StatusExecuted)
	equal(t, "requests", f.network.Seen(id), 3)
}

func TestWaitEndsAtAFailedExecutionAndWaitWhileDoesNot(t *testing.T) {
	t.Parallel()
	f := start(t)
	id := f.shop.Propose()
	f.shop.Report(id, "accepted")
	f.fail(id, "no stock")

	p, err := f.agent.Wait(t.Context(), id)
	must(t, err)
	equal(t, "reason", p.Execution.Reason, "no stock")

	f.network.Plan(id, lossy.Pass, before(func() { f.shop.Report(id, "executed") }))
	p, err = f.agent.WaitWhile(t.Context(), id, client.StatusAccepted)
	must(t, err)
	equal(t, "status", p.Status, client.StatusExecuted)
}

func TestWaitDoesNotSpinWhenPollsReturnAtOnce(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.network.Plan("p1", slices.Repeat([]lossy.Fault{lossy.Answer(200, `{"status":"delivered"}`)}, 20)...)
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err := f.agent.Wait(ctx, "p1")
	wantError(t, err, context.DeadlineExceeded) // A twenty-first request would get a 404.
}
