package govern

import (
	"slices"
	"time"
)

// Record is a proposal with all the history that the rules read. Its methods
// refuse before they change anything, and add what they change to Change, so
// several can be applied to one record and stored together.
type Record struct {
	Proposal
	Events        []Event
	Discrepancies []*Discrepancy
	Permits       []*Permit
	Grants        []*Grant // those that might cover it, shared with the other records of the transaction
	Change        Change
}

// Change is what must be stored besides the record's State.
type Change struct {
	Steps         int  // how many methods have changed the record; with none, there is nothing to store
	Requeue       bool // the delivery needs a new job
	Events        []Event
	Attempts      []Attempt
	Discrepancies []*Discrepancy
	Permits       []*Permit
}

// Advance applies what time alone has changed. It runs before every other
// method, so that no rule depends on how promptly a worker comes by.
func (r *Record) Advance(now time.Time) {
	if r.DueAt.IsZero() || now.Before(r.DueAt) {
		return
	}
	if giveUpAt := r.Delivery.GiveUpAt; r.Delivery.Active() && !now.Before(giveUpAt) && giveUpAt.Before(r.ExpiresAt) {
		r.giveUp(DeliveryFailed, "retry window ended", now)
	}
	if r.Status.Undecided() && !now.Before(r.ExpiresAt) {
		if r.ExpiryWriter != ExpiryByHost {
			r.addFact(Event{Status: StatusExpired, Writer: WriterTonetify, Detail: Detail{Reason: "expires_at passed"}}, now)
		} else if r.Delivery.Active() {
			r.giveUp(DeliveryStopped, "expires_at passed before delivery", now)
		}
	}
	if permit := r.IssuedPermit(); permit != nil && !now.Before(permit.ExpiresAt) {
		r.void(permit)
	}
	r.settle(now)
}

// Report adds a host's fact. For a replay it returns the stored fact, without its detail.
func (r *Record) Report(fact Event, now time.Time) (stored Event, replayed bool, err error) {
	if fact.Status == StatusExpired && r.ExpiryWriter == ExpiryByTonetify {
		return Event{}, false, Errorf(CodeWriterNotAllowed, "this proposal's expiry_writer is tonetify, so only Govern expires it")
	}
	if earlier, found := r.eventByKey(EventFact, fact.IdempotencyKey); found {
		if earlier.Status != fact.Status || earlier.Writer != fact.Writer {
			return Event{}, false, KeyReused(r.ID, "a fact with the status "+string(earlier.Status))
		}
		return earlier, true, nil
	}
	if r.count(func(e Event) bool { return e.Status == fact.Status }) > MaxRepeats {
		return Event{}, false, Errorf(CodeLimitReached,
			"status %s has been repeated %d times; retry a callback under the same idempotency_key", fact.Status, MaxRepeats)
	}
	stored = r.addFact(fact, now)
	r.noteHostRef(fact.HostRef, now)
	r.settle(now)
	return stored, false, nil
}

// Withdraw expires an undecided proposal now. On an expired one it does nothing.
func (r *Record) Withdraw(by Key, now time.Time) error {
	switch {
	case r.ExpiryWriter == ExpiryByHost:
		return Errorf(CodeWriterNotAllowed, "this proposal's expiry_writer is host, so only the host can end it")
	case r.Status == StatusExpired:
		return nil
	case !r.Status.Undecided():
		return Errorf(CodeAlreadyDecided, "the proposal is already %s", r.Status)
	}
	r.addFact(Event{Status: StatusExpired, Writer: WriterTonetify, KeyID: OrNil(by.ID), Detail: Detail{Reason: "withdrawn"}}, now)
	r.settle(now)
	return nil
}

func (r *Record) addEvent(e Event, now time.Time) Event {
	e.ProposalID, e.Sequence, e.RecordedAt = r.ID, len(r.Events)+1, now
	r.Events = append(r.Events, e)
	r.Change.Events = append(r.Change.Events, e)
	return e
}

func (r *Record) addFact(fact Event, now time.Time) Event {
	fact.Type = EventFact
	fact = r.addEvent(fact, now)
	if fact.Status == StatusExecuted && r.Status != StatusExecuted {
		r.Execution = &Execution{Outcome: OutcomeSucceeded, Reason: fact.shortReason(), At: fact.happenedAt()}
	}
	decides := !fact.Status.Undecided() && fact.Status != StatusExecuted
	if decides && (r.Decision == nil || fact.Status.outranks(r.Decision.Status)) {
		r.Decision = &Decision{Status: fact.Status, Actor: fact.Actor, Reason: fact.shortReason(), At: fact.happenedAt()}
	}
	if fact.Status.outranks(r.Status) {
		r.Status = fact.Status
	}
	return fact
}

// settle must end every change. It counts the change, and recomputes what follows from
// the history: whether delivery stops, the discrepancies, and the next deadline.
func (r *Record) settle(now time.Time) {
	r.Change.Steps++
	if r.Delivery.Active() && !r.Status.Undecided() {
		r.Delivery.end(DeliveryStopped)
	}
	deadlines := r.reconcile(now)
	if r.Delivery.Active() {
		deadlines = append(deadlines, r.Delivery.GiveUpAt, r.ExpiresAt)
	} else if r.Status.Undecided() && r.ExpiryWriter != ExpiryByHost {
		deadlines = append(deadlines, r.ExpiresAt)
	}
	if permit := r.IssuedPermit(); permit != nil {
		deadlines = append(deadlines, permit.ExpiresAt)
	}
	r.DueAt = time.Time{}
	if len(deadlines) > 0 {
		r.DueAt = slices.MinFunc(deadlines, time.Time.Compare)
	}
}

func (r *Record) find(match func(Event) bool) (Event, bool) {
	if i := slices.IndexFunc(r.Events, match); i >= 0 {
		return r.Events[i], true
	}
	return Event{}, false
}

func (r *Record) eventByKey(kind EventType, key string) (Event, bool) {
	return r.find(func(e Event) bool { return e.Type == kind && e.IdempotencyKey == key })
}

func (r *Record) first(status Status) (Event, bool) {
	return r.find(func(e Event) bool { return e.Status == status })
}

func (r *Record) has(status Status) bool {
	_, found := r.first(status)
	return found
}

func (r *Record) count(match func(Event) bool) (n int) {
	for _, e := range r.Events {
		if match(e) {
			n++
		}
	}
	return n
}

// include adds item to a list that does not yet have it.
func include[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
