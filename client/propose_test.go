package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/testkit/lossy"
)

func draft() client.Draft {
	return client.Draft{Profile: "shop", Kind: "refund_order", IdempotencyKey: "退款-1", Display: client.Display{Title: "Refund"}}
}

func TestADraftReachesTheSinkAsWritten(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.StartWorker()
	received := make(chan *client.Proposal, 1)
	auth := client.Auth{Keys: []string{f.shop.Key}, SigningSecret: f.CLI("host", "signing-secret", "shop").Stdout}
	sink, err := client.SinkHandler(auth, func(_ context.Context, p *client.Proposal) (string, error) {
		received <- p
		return "review-1", nil
	})
	must(t, err)
	f.shop.Answer(sink.ServeHTTP)

	const payload = `{"z":9007199254740993,"a":1.10,"e":1e400,"s":"<a>&\u0000"}`
	d := draft()
	d.Display.Body, d.HostContext, d.ExpiresIn = "請審核", client.Tenant("north"), 1500*time.Second-time.Millisecond
	d.Payload, d.Metadata = json.RawMessage(payload), map[string]string{"run": "r1"}
	made, err := f.agent.Propose(t.Context(), d)
	must(t, err)
	equal(t, "metadata", string(made.Metadata), `{"run":"r1"}`)
	equal(t, "host_ref", f.WaitForStatus(made.ID, client.StatusDelivered).HostRef, "review-1")

	got := <-received
	equal(t, "id", got.ID, made.ID)
	equal(t, "payload", string(got.Payload), payload)
	equal(t, "body", got.Display.Body, "請審核")
	equal(t, "tenant", got.RuntimeContext.HostTenant, "north")
	equal(t, "workspace", got.RuntimeContext.Workspace, "default")
	equal(t, "lifetime", got.ExpiresAt.Sub(got.CreatedAt), 1500*time.Second)
	equal(t, "metadata at the sink", string(got.Metadata), "")
}

func TestWritesAreRepeatedUnderTheSameKey(t *testing.T) {
	t.Parallel()
	f := start(t)
	faults := []lossy.Fault{lossy.LoseReply, lossy.Answer(503, "")}
	for _, step := range []string{"action-proposals", "withdraw", "lifecycle"} {
		f.network.Plan(step, faults...)
	}
	p, err := f.agent.Propose(t.Context(), draft())
	must(t, err)
	_, err = f.agent.Withdraw(t.Context(), p.ID)
	must(t, err)
	p, err = f.host.Report(t.Context(), p.ID, client.Fact{Status: client.StatusAccepted, Actor: "mei"})
	must(t, err)
	equal(t, "status after a late acceptance", p.Status, client.StatusExpired)

	trace, err := f.host.Trace(t.Context(), p.ID)
	must(t, err)
	var facts string
	for _, fact := range trace.Facts {
		facts += string(fact.Status) + " by " + fact.Writer + "; "
	}
	equal(t, "facts", facts, "proposed by tonetify; expired by tonetify; accepted by surface; ")
	equal(t, "discrepancy", trace.Discrepancies[0].Kind, "accepted_despite_expiry")
}

func TestReportChoosesTheWriter(t *testing.T) {
	t.Parallel()
	f := start(t)
	for _, status := range []client.Status{client.StatusAccepted, client.StatusRejected, client.StatusExecuted, client.StatusExpired} {
		p, err := f.host.Report(t.Context(), f.shop.Propose(), client.Fact{Status: status, OccurredAt: time.Now()})
		must(t, err)
		equal(t, "status", p.Status, status)
	}
	_, err := f.host.Report(t.Context(), f.shop.Propose(), client.Fact{Status: client.StatusFailed})
	wantError(t, err, client.ErrWriterNotAllowed)
}

func TestARefusalIsTypedAndNotRepeated(t *testing.T) {
	t.Parallel()
	f := start(t)
	first, err := f.agent.Propose(t.Context(), draft())
	must(t, err)

	other := draft()
	other.Kind = "cancel_order"
	_, err = f.agent.Propose(t.Context(), other)
	wantError(t, err, client.ErrKeyReused)
	refusal, _ := errors.AsType[*client.Error](err)
	equal(t, "the key's holder", refusal.ProposalID, first.ID)
	equal(t, "status", refusal.Status, http.StatusUnprocessableEntity)

	other.Display.Title = ""
	other.IdempotencyKey = "another"
	_, err = f.agent.Propose(t.Context(), other)
	wantError(t, err, client.ErrInvalidRequest)
	refusal, _ = errors.AsType[*client.Error](err)
	equal(t, "field", refusal.Field, "display.title")

	_, err = f.client("not-a-key").Propose(t.Context(), draft())
	wantError(t, err, client.ErrUnauthenticated)
	equal(t, "requests", f.network.Seen("action-proposals"), 4)

	for _, id := range []string{"", "../discrepancies", first.ID + "/trace", first.ID + "?wait=1"} {
		_, err = f.agent.Proposal(t.Context(), id)
		wantError(t, err, client.ErrNotFound)
	}
}

func TestRetriesAreBounded(t *testing.T) {
	t.Parallel()
	f := start(t)
	busy := func(retryAfter string) lossy.Fault {
		return lossy.Answer(503, `{"code":"overloaded"}`, "Retry-After", retryAfter)
	}

	f.network.Plan("action-proposals", busy("3600"))
	_, err := f.agent.Propose(t.Context(), draft())
	wantError(t, err, client.ErrOverloaded)
	equal(t, "requests when Retry-After is past the window", f.network.Seen("action-proposals"), 1)

	f.network.Plan("action-proposals", slices.Repeat([]lossy.Fault{busy("junk")}, 100)...)
	_, err = f.client(f.AgentKey, client.WithRetryWindow(200*time.Millisecond)).Propose(t.Context(), draft())
	wantError(t, err, client.ErrOverloaded)

	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err = f.agent.Propose(ctx, draft())
	wantError(t, err, context.DeadlineExceeded)
}
