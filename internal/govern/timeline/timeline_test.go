package timeline_test

import (
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/timeline"
)

var permitID, grantID = govern.NewID(), govern.NewID()

func at(second int) time.Time { return time.Date(2027, 1, 2, 9, 30, second, 0, time.UTC) }

func fact(sequence int, status govern.Status, second int) govern.Event {
	return govern.Event{Type: govern.EventFact, Sequence: sequence, Status: status, RecordedAt: at(second)}
}

// wholeChain is a proposal from creation to execution, with the seconds that each machine's clock is ahead.
func wholeChain(worker, permitAPI int) *govern.Trace {
	receipt := govern.Event{Type: govern.EventReceipt, Sequence: 4, Outcome: govern.OutcomeSucceeded, RecordedAt: at(7), PermitID: &permitID}
	return &govern.Trace{
		Facts: []govern.Event{
			fact(1, govern.StatusProposed, 0), fact(2, govern.StatusDelivered, 3),
			fact(3, govern.StatusAccepted, 4), fact(5, govern.StatusExecuted, 7),
		},
		Attempts: []govern.Attempt{
			{Number: 1, StartedAt: at(1 + worker), DurationMS: 3, StatusCode: 503, Error: "the host answered 503", Reply: "deploying\n"},
			{Number: 2, StartedAt: at(2 + worker), DurationMS: 5, StatusCode: 200},
		},
		Permits: []*govern.Permit{
			{ID: permitID, GrantID: grantID, State: govern.PermitSucceeded, IssuedAt: at(5 + permitAPI), RedeemedAt: at(6 + permitAPI)},
		},
		Receipts: []govern.Event{receipt},
	}
}

func wantStory(t *testing.T, trace *govern.Trace, want ...string) {
	t.Helper()
	var got []string
	for _, entry := range timeline.Of(trace) {
		got = append(got, string(entry.Tone)+": "+entry.Headline)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestNothingPrecedesItsCauseWhateverTheClocksSay(t *testing.T) {
	t.Parallel()
	for _, worker := range []int{-20, 0, 20} {
		for _, permitAPI := range []int{-20, 0, 20} {
			wantStory(t, wholeChain(worker, permitAPI),
				"neutral: Proposed", "bad: Attempt 1: the host answered 503 (3 ms)", "good: Attempt 2: the host answered 200 (5 ms)",
				"good: Delivered", "good: Accepted", "neutral: Permit issued", "good: Permit redeemed", "good: Receipt: succeeded", "good: Executed")
		}
	}
}

func TestADecisionCanOvertakeDeliveryAndARedeliveryFollowsIt(t *testing.T) {
	t.Parallel()
	wantStory(t, &govern.Trace{
		Facts:    []govern.Event{fact(1, govern.StatusProposed, 0), fact(2, govern.StatusAccepted, 2), fact(3, govern.StatusDelivered, 3)},
		Attempts: []govern.Attempt{{Number: 1, StartedAt: at(1), StatusCode: 200}, {Number: 2, StartedAt: at(9), StatusCode: 204}},
	}, "neutral: Proposed", "good: Attempt 1: the host answered 200 (0 ms)", "good: Accepted", "good: Delivered", "good: Attempt 2: the host answered 204 (0 ms)")
}

func TestADiscrepancyFollowsTheFactThatOpenedIt(t *testing.T) {
	t.Parallel()
	wantStory(t, &govern.Trace{
		Facts:   []govern.Event{fact(1, govern.StatusProposed, 0), fact(2, govern.StatusAccepted, 1), fact(3, govern.StatusRejected, 5)},
		Permits: []*govern.Permit{{ID: permitID, State: govern.PermitVoid, IssuedAt: at(2)}},
		Discrepancies: []*govern.Discrepancy{
			{Kind: govern.ExecutionOverdue, OpenedAt: at(3), ClosedAt: at(5)},
			{Kind: govern.ConflictingDecisions, OpenedAt: at(5), ClosedAt: at(8), ResolvedBy: "mei"},
		},
	}, "neutral: Proposed", "good: Accepted", "neutral: Permit issued, never redeemed, and returned to its grant",
		"bad: Discrepancy opened: execution_overdue", "neutral: Rejected", "neutral: Discrepancy closed itself: execution_overdue",
		"bad: Discrepancy opened: conflicting_decisions", "neutral: Discrepancy resolved: conflicting_decisions")
}

func TestDetails(t *testing.T) {
	t.Parallel()
	trace := wholeChain(0, 0)
	trace.Facts[2].Writer, trace.Facts[2].KeyID = govern.WriterSurface, &uuid.Max
	trace.Facts[2].Detail = govern.Detail{Actor: jsontext.Value(`"\u7f8e"`), Evidence: jsontext.Value(`{"n":1.10}`)}
	entries := timeline.Of(trace)
	for i, want := range map[int][]timeline.Detail{
		0: nil,
		1: {{Label: "reply", Value: "deploying"}},
		4: {{Label: "actor", Value: "美"}, {Label: "evidence", Value: `{"n":1.10}`}, {Label: "writer", Value: "surface, with key " + uuid.Max.String()}},
		5: {{Label: "grant", Value: grantID.String()}, {Label: "permit", Value: permitID.String()}},
		7: {{Label: "permit", Value: permitID.String()}},
	} {
		if !slices.Equal(entries[i].Details, want) {
			t.Errorf("%s has %q, want %q", entries[i].Headline, entries[i].Details, want)
		}
	}
}
