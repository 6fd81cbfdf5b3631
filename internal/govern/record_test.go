package govern_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tonetify/govern/internal/govern"
)

const (
	storyLifetime = 7 * 24 * time.Hour
	storyWindow   = 72 * time.Hour
)

// story is a record and its clock. Like the ledger, it advances the record before each step.
type story struct {
	*govern.Record
	now  time.Time
	keys int
}

func newStory(expiry govern.ExpiryWriter) *story {
	profile := govern.Profile{
		ID: 1, Host: govern.Host{ID: 1, WorkspaceID: 1}, HasSink: true,
		Policy: govern.Policy{ExpiryWriter: expiry, ExpiresIn: storyLifetime.Seconds()},
	}
	request, err := govern.ReadProposal(govern.Key{}, []byte(`{"bot_profile_id":"shop","kind":"refund","display":{"title":"Refund"}}`), "key")
	if err != nil {
		panic(err)
	}
	draft, err := profile.Admit(request, govern.Key{}, govern.NewID(), storyWindow)
	if err != nil {
		panic(err)
	}
	draft.Delivery.JobID = 1
	return &story{Record: &draft.Record, now: draft.CreatedAt}
}

func (s *story) wait(d time.Duration) {
	s.now = s.now.Add(d)
	s.Advance(s.now)
}

func (s *story) newKey() string {
	s.keys++
	return strconv.Itoa(s.keys)
}

func hostFact(status govern.Status, key string) govern.Event {
	writer := govern.WriterHost
	if status == govern.StatusAccepted || status == govern.StatusRejected {
		writer = govern.WriterSurface
	}
	return govern.Event{Status: status, Writer: writer, IdempotencyKey: key}
}

func (s *story) report(status govern.Status) error {
	_, _, err := s.Report(hostFact(status, s.newKey()), s.now)
	return err
}

// attempt records one by the given job, a moment later. A failure is any text.
func (s *story) attempt(jobID int64, failure, hostRef string) govern.AttemptResult {
	s.wait(time.Millisecond)
	result := govern.AttemptResult{JobID: jobID, HostRef: hostRef, RetryAt: s.now.Add(time.Minute)}
	result.StartedAt, result.Error = s.now, failure
	s.RecordAttempt(result, s.now)
	return result
}

// play takes steps: a status that the host reports, "delivered", "withdrawn", or a
// time.Duration to wait. It returns the code with which the last was refused.
func (s *story) play(steps ...any) (refusal govern.Code) {
	for _, step := range steps {
		var err error
		switch step := step.(type) {
		case time.Duration:
			s.wait(step)
		case string:
			switch step {
			case "delivered":
				s.attempt(s.Delivery.JobID, "", "")
			case "withdrawn":
				err = s.Withdraw(govern.Key{}, s.now)
			default:
				err = s.report(govern.Status(step))
			}
		}
		refusal = govern.CodeOf(err)
	}
	return refusal
}

// String sums up the status, the delivery, the facts after the first, and the open discrepancies.
func (s *story) String() string {
	var facts []govern.Status
	for _, e := range s.Events[1:] {
		if e.Type == govern.EventFact {
			facts = append(facts, e.Status)
		}
	}
	return fmt.Sprint(s.Status, " ", s.Delivery.State, " ", facts, " ", s.OpenDiscrepancies)
}

func (s *story) want(t *testing.T, summary string) {
	t.Helper()
	if s.String() != summary {
		t.Errorf("got %q, want %q", s, summary)
	}
}

func TestExpiryAndWithdrawal(t *testing.T) {
	t.Parallel()
	const either, tonetify, host = govern.ExpiryByEither, govern.ExpiryByTonetify, govern.ExpiryByHost
	for _, c := range []struct {
		writer  govern.ExpiryWriter
		steps   []any
		refusal govern.Code
		want    string
	}{
		{either, []any{"delivered", storyLifetime - 2*time.Millisecond}, "", "delivered delivered [delivered] []"},
		{either, []any{"delivered", storyLifetime - time.Millisecond}, "", "expired delivered [delivered expired] []"},
		{tonetify, []any{"delivered", storyLifetime, time.Hour}, "", "expired delivered [delivered expired] []"},
		{host, []any{"delivered", storyLifetime}, "", "delivered delivered [delivered] []"},
		{either, []any{"accepted", storyLifetime}, "", "accepted stopped [accepted] [execution_overdue]"},
		{either, []any{"delivered", storyLifetime, "accepted"}, "", "expired delivered [delivered expired accepted] [accepted_despite_expiry]"},
		{either, []any{"accepted", "expired"}, "", "expired stopped [accepted expired] []"},
		{host, []any{"expired"}, "", "expired stopped [expired] []"},
		{tonetify, []any{"expired"}, govern.CodeWriterNotAllowed, "proposed pending [] []"},
		{tonetify, []any{"withdrawn", "expired"}, govern.CodeWriterNotAllowed, "expired stopped [expired] []"},

		{either, []any{storyWindow - time.Nanosecond}, "", "proposed pending [] []"},
		{either, []any{storyWindow}, "", "failed failed [failed] []"},
		{either, []any{storyLifetime}, "", "expired failed [failed expired] []"},
		{host, []any{storyLifetime}, "", "failed failed [failed] []"},
		{either, []any{storyWindow, "accepted"}, "", "accepted failed [failed accepted] []"},
		{either, []any{storyWindow, "delivered"}, "", "delivered delivered [failed delivered] []"},

		{either, []any{"withdrawn", "withdrawn"}, "", "expired stopped [expired] []"},
		{either, []any{storyWindow, "withdrawn"}, "", "expired failed [failed expired] []"},
		{either, []any{"withdrawn", "accepted"}, "", "expired stopped [expired accepted] [accepted_despite_expiry]"},
		{either, []any{"accepted", "withdrawn"}, govern.CodeAlreadyDecided, "accepted stopped [accepted] []"},
		{either, []any{"rejected", "withdrawn"}, govern.CodeAlreadyDecided, "rejected stopped [rejected] []"},
		{either, []any{"executed", "withdrawn"}, govern.CodeAlreadyDecided, "executed stopped [executed] []"},
		{host, []any{"withdrawn"}, govern.CodeWriterNotAllowed, "proposed pending [] []"},
	} {
		s := newStory(c.writer)
		if refusal := s.play(c.steps...); refusal != c.refusal || s.String() != c.want {
			t.Errorf("under %s, %v: got %q and %q, want %q and %q", c.writer, c.steps, refusal, s, c.refusal, c.want)
		}
	}
}

func TestExpiryBeforeTheRetryWindowEnds(t *testing.T) {
	t.Parallel()
	for writer, want := range map[govern.ExpiryWriter]string{
		govern.ExpiryByEither: "expired stopped [expired] []",
		govern.ExpiryByHost:   "failed stopped [failed] []",
	} {
		s := newStory(writer)
		s.ExpiresAt = s.now.Add(time.Hour)
		s.attempt(1, "refused", "")
		if s.MayAttempt(s.ExpiresAt) || !s.DueAt.Equal(s.ExpiresAt) {
			t.Errorf("under %s it is due at %s, want that and its last attempt at its expiry", writer, s.DueAt)
		}
		s.wait(storyLifetime)
		if s.want(t, want); !s.DueAt.IsZero() {
			t.Errorf("under %s it is still due at %s", writer, s.DueAt)
		}
	}
}

func TestOverdueDiscrepancies(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		steps []any
		want  govern.DiscrepancyKind
	}{
		{[]any{"executed", govern.AcceptanceGrace - 1}, ""},
		{[]any{"executed", 15 * time.Minute}, govern.AcceptanceOverdue},
		{[]any{"executed", 10 * time.Minute, "executed", 5 * time.Minute}, govern.AcceptanceOverdue},
		{[]any{"executed", time.Hour, "accepted"}, ""},
		{[]any{"accepted", govern.ExecutionGrace - 1}, ""},
		{[]any{"accepted", 24 * time.Hour}, govern.ExecutionOverdue},
		{[]any{"accepted", 24 * time.Hour, "executed"}, ""},
		{[]any{"accepted", 24 * time.Hour, "expired"}, ""},
	} {
		s := newStory(govern.ExpiryByEither)
		s.play(c.steps...)
		if want := slices.DeleteFunc([]govern.DiscrepancyKind{c.want}, func(k govern.DiscrepancyKind) bool { return k == "" }); !slices.Equal(s.OpenDiscrepancies, want) {
			t.Errorf("%v: %v are open, want %v", c.steps, s.OpenDiscrepancies, want)
		}
	}
}

func TestResolvedDiscrepancyStaysClosed(t *testing.T) {
	t.Parallel()
	s := newStory(govern.ExpiryByEither)
	s.play("accepted", "rejected")
	id := s.Discrepancies[0].ID
	if _, err := s.Resolve(id, govern.Key{}, " ", s.now); govern.CodeOf(err) != govern.CodeInvalidRequest {
		t.Errorf("a blank note gives %v", err)
	}
	for _, note := range []string{"a misclick", "second thoughts"} {
		if d, err := s.Resolve(id, govern.Key{Name: "mei"}, note, s.now); err != nil || d.Open() || d.Note != "a misclick" || d.ResolvedBy != "mei" {
			t.Errorf("got %+v and %v, want it closed with the first note", d, err)
		}
	}
	s.play("accepted")
	s.want(t, "rejected stopped [accepted rejected accepted] []")
}

func TestFactReplaysAndTheirLimit(t *testing.T) {
	t.Parallel()
	s := newStory(govern.ExpiryByEither)
	for range 1 + govern.MaxRepeats {
		if err := s.report(govern.StatusAccepted); err != nil {
			t.Fatal(err)
		}
	}
	if refusal := s.play("accepted"); refusal != govern.CodeLimitReached {
		t.Errorf("a repeat past the limit gives %q", refusal)
	}
	steps := s.Change.Steps
	replay := hostFact(govern.StatusAccepted, "1")
	replay.HostRef = "ignored"
	if stored, replayed, err := s.Report(replay, s.now); err != nil || !replayed || stored.Sequence != 2 || s.HostRef != "" {
		t.Errorf("a replay gives %+v, %t and %v", stored, replayed, err)
	}
	if _, _, err := s.Report(hostFact(govern.StatusRejected, "1"), s.now); govern.CodeOf(err) != govern.CodeIdempotencyKeyReused {
		t.Errorf("the key with another status gives %v", err)
	}
	if s.Change.Steps != steps {
		t.Error("a replay or a refusal changed the record")
	}
	if refusal := s.play("executed"); refusal != "" {
		t.Errorf("the limit keeps out a new status: %s", refusal)
	}
}

// A host's facts may come in any order. One that contradicts another is kept, and flagged.
func ExampleRecord_Report() {
	var record govern.Record
	for _, fact := range []govern.Event{
		{Status: govern.StatusExecuted, Writer: govern.WriterHost, IdempotencyKey: "b"},
		{Status: govern.StatusRejected, Writer: govern.WriterSurface, IdempotencyKey: "a"},
	} {
		if _, _, err := record.Report(fact, time.Now()); err != nil {
			fmt.Println(err)
		}
	}
	fmt.Println(record.Status, record.OpenDiscrepancies)
	// Output: executed [executed_despite_rejection]
}
