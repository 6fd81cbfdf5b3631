package govern

import (
	"cmp"
	"time"

	"github.com/google/uuid"
)

// ReadReceipt reads the body of an execution receipt.
func ReadReceipt(body []byte, headerKey string) (Event, error) {
	var sent struct {
		sentDetail
		Outcome  Outcome `json:"outcome"`
		PermitID *string `json:"permit_id"`
	}
	if err := Decode(body, &sent); err != nil {
		return Event{}, err
	}
	receipt := Event{Type: EventReceipt, Outcome: sent.Outcome, Writer: WriterHost}
	if sent.PermitID != nil {
		id, err := uuid.Parse(*sent.PermitID)
		if err != nil {
			return Event{}, errNoSuchPermit()
		}
		receipt.PermitID = &id
	}
	err := cmp.Or(
		checkContractVersion(sent.ContractVersion),
		checkWord(CodeInvalidRequest, "outcome", sent.Outcome, []Outcome{OutcomeSucceeded, OutcomeFailed}),
		sent.fill(&receipt, headerKey),
	)
	return receipt, err
}

// AddReceipt records how an execution ended. For a replay it returns the stored receipt, without its detail.
func (r *Record) AddReceipt(receipt Event, now time.Time) (stored Event, replayed bool, err error) {
	if earlier, found := r.eventByKey(EventReceipt, receipt.IdempotencyKey); found {
		if earlier.Outcome != receipt.Outcome || earlier.permitID() != receipt.permitID() {
			return Event{}, false, KeyReused(r.ID, "a receipt with another outcome or permit")
		}
		return earlier, true, nil
	}
	permit := r.permit(func(p *Permit) bool { return p.ID == receipt.permitID() })
	if receipt.PermitID != nil && permit == nil {
		return Event{}, false, errNoSuchPermit()
	}
	if r.count(func(e Event) bool { return e.Outcome == receipt.Outcome }) >= MaxRepeats {
		return Event{}, false, Errorf(CodeLimitReached,
			"the proposal has %d %s receipts; retry a receipt under the same idempotency_key", MaxRepeats, receipt.Outcome)
	}

	stored = r.addEvent(receipt, now)
	r.Receipts++
	if permit != nil {
		r.conclude(permit, receipt.Outcome)
	}
	if receipt.Outcome == OutcomeSucceeded {
		// The evidence may be large, and stays with the receipt alone.
		detail := Detail{Actor: receipt.Actor, Reason: receipt.Reason, OccurredAt: receipt.OccurredAt}
		r.addFact(Event{Status: StatusExecuted, Writer: WriterHost, KeyID: receipt.KeyID, PermitID: receipt.PermitID, Detail: detail}, now)
	} else if r.Status != StatusExecuted {
		r.Execution = &Execution{Outcome: OutcomeFailed, Reason: stored.shortReason(), At: stored.happenedAt()}
	}
	r.settle(now)
	return stored, false, nil
}

// conclude applies a receipt to the permit that it names. A permit's first outcome stands.
func (r *Record) conclude(permit *Permit, outcome Outcome) {
	switch {
	case permit.State == PermitIssued:
		// Its redemption may still be on the way, and must not succeed after the host has moved on.
		r.void(permit)
	case permit.State == PermitRedeemed && outcome == OutcomeSucceeded:
		r.move(permit, PermitSucceeded)
	case permit.State == PermitRedeemed:
		r.move(permit, PermitFailed)
	}
}

func (e Event) permitID() uuid.UUID { return *cmp.Or(e.PermitID, &uuid.Nil) }

func errNoSuchPermit() error { return Invalid("permit_id", "is not a permit of this proposal") }
