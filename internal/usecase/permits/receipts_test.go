package permits_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

type receipted struct {
	Proposal client.Proposal
	Receipt  client.Event
}

func TestReceiptsShowInExecutionTraceAndFeed(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	id := s.accepted(`"kind":"add_note"`)
	for _, step := range [][2]string{
		{"failed", "accepted failed 0"},
		{"succeeded", "executed succeeded 1"},
		{"failed", "executed succeeded 1"},
	} {
		reason := fmt.Sprintf(`"reason":"%d"`, len(s.Trace(id).Receipts))
		p := governtest.Decode[receipted](s.receipt(id, receiptBody(step[0], "", reason)).Want(http.StatusCreated)).Proposal
		if got := fmt.Sprintf("%s %s %s", p.Status, p.Execution.Outcome, p.Execution.Reason); got != step[1] || len(p.Discrepancies) != 0 {
			t.Errorf("after a %s receipt: %q with %v, want %q", step[0], got, p.Discrepancies, step[1])
		}
	}

	want := []string{"fact proposed", "fact accepted", "receipt failed", "receipt succeeded", "fact executed", "receipt failed"}
	var got []string
	governtest.Eventually(t, "the feed", func() bool {
		got = nil
		for _, e := range governtest.Decode[struct{ Data []client.Event }](s.Get(s.AgentKey, "/api/lifecycle-events")).Data {
			got = append(got, e.Type+" "+string(e.Status)+string(e.Outcome))
		}
		return len(got) >= len(want)
	})
	if !slices.Equal(got, want) {
		t.Errorf("the feed is %q, want %q", got, want)
	}
}

func TestReceiptIsStoredOnce(t *testing.T) {
	t.Parallel()
	s, apis := twoAPIs(t)
	s.grant()
	id := s.accepted()
	permit := s.permit(id)
	s.redeem(permit.Credential).Want(http.StatusOK)

	body := receiptBody("succeeded", permit.ID, `"evidence":{"z":1.10,"a":2}`, `"actor":"executor-7"`)
	wantVerdicts(t, race(10, func(i int) governtest.Response { return apis[i%2].receipt(id, body) }), map[string]int{"201": 1, "200": 9})
	replay := s.receipt(id, strings.Replace(body, "1.10", "0", 1)).Want(http.StatusOK)
	if r := governtest.Decode[receipted](replay).Receipt; string(r.Evidence) != `{"z":1.10,"a":2}` || replay.Header.Get("Idempotent-Replayed") != "true" {
		t.Errorf("the replay is %+v, want the receipt as it was first sent", r)
	}

	s.receipt(id, strings.Replace(body, "succeeded", "failed", 1)).WantProblem(http.StatusUnprocessableEntity, "idempotency_key_reused")
	s.receipt(id, receiptBody("done", "")).WantProblem(http.StatusUnprocessableEntity, "invalid_request")
	s.receipt(id, receiptBody("failed", s.permit(s.accepted()).ID)).WantProblem(http.StatusUnprocessableEntity, "invalid_request")
	if trace := s.Trace(id); len(trace.Receipts) != 1 || len(trace.Facts) != 3 {
		t.Errorf("the trace has %d receipts and %d facts, want 1 and 3", len(trace.Receipts), len(trace.Facts))
	}
}

func TestFailedReceiptEndsAWait(t *testing.T) {
	t.Parallel()
	s, apis := twoAPIs(t)
	id := s.accepted()
	ended := make(chan governtest.Response, 1)
	go func() { ended <- s.Get(s.AgentKey, "/api/action-proposals/"+id+"?wait=60&while=accepted") }()
	// Only a receipt that comes during the wait ends it, and nothing tells when it has begun.
	governtest.Eventually(t, "the wait to end", func() bool {
		apis[1].receipt(id, receiptBody("failed", ""))
		return len(ended) > 0
	})
	if p := governtest.Decode[client.Proposal]((<-ended).Want(http.StatusOK)); p.Status != client.StatusAccepted || p.Execution == nil {
		t.Errorf("the wait ended with %s and %+v", p.Status, p.Execution)
	}
}

func TestExecutionWithoutAPermitIsStoredAndFlagged(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	byReceipt, byFact := s.accepted(), s.accepted()
	if out := s.CLI("host", "require-permits", "shop", "--off"); out.Code != 0 {
		t.Fatal(out.Stderr)
	}
	exempt := s.accepted()
	s.receipt(byReceipt, receiptBody("succeeded", "")).Want(http.StatusCreated)
	s.host.Report(byFact, "executed").Want(http.StatusOK)
	s.host.Report(exempt, "executed").Want(http.StatusOK)
	for id, want := range map[string][]string{byReceipt: {"executed_without_permit"}, byFact: {"executed_without_permit"}, exempt: nil} {
		if p := s.Proposal(id); p.Status != client.StatusExecuted || !slices.Equal(p.Discrepancies, want) {
			t.Errorf("the proposal is %s with %v, want executed with %v", p.Status, p.Discrepancies, want)
		}
	}
}
