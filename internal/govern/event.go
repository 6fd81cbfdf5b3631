package govern

import (
	"cmp"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

// EventType tells a fact from a receipt.
type EventType string

// The event types.
const (
	EventFact    EventType = "fact"
	EventReceipt EventType = "receipt"
)

// Outcome is what a receipt says of an execution.
type Outcome string

// The outcomes.
const (
	OutcomeSucceeded Outcome = "succeeded"
	OutcomeFailed    Outcome = "failed" // nothing was changed
)

// Event is a fact or a receipt. Events are only ever added.
type Event struct {
	Type           EventType  `json:"type"`
	ProposalID     uuid.UUID  `json:"proposal_id"`
	Sequence       int        `json:"sequence"` // from 1, within the proposal
	Status         Status     `json:"status,omitempty"`
	Outcome        Outcome    `json:"outcome,omitempty"`
	Writer         Writer     `json:"writer"`
	RecordedAt     time.Time  `json:"recorded_at"`
	KeyID          *uuid.UUID `json:"key_id"`
	IdempotencyKey string     `json:"idempotency_key,omitempty"`
	PermitID       *uuid.UUID `json:"permit_id,omitzero"`
	Detail
	DetailOmitted bool `json:"detail_omitted,omitzero"` // from a trace past MaxTraceBytes; the feed has it
}

// Detail is what the writer sent with an event. No rule reads an old event's
// detail, so a Record is loaded without it.
type Detail struct {
	HostRef    string         `json:"host_ref,omitempty"`
	Actor      jsontext.Value `json:"actor,omitzero"`
	Reason     string         `json:"reason,omitempty"`
	OccurredAt *time.Time     `json:"occurred_at,omitzero"`
	Evidence   jsontext.Value `json:"evidence,omitzero"`
	Extra      jsontext.Value `json:"extra,omitzero"` // the host's other fields
}

// Size is about how many bytes the detail takes.
func (d Detail) Size() int {
	return len(d.HostRef) + len(d.Actor) + len(d.Reason) + len(d.Evidence) + len(d.Extra)
}

func (e Event) happenedAt() time.Time { return *cmp.Or(e.OccurredAt, &e.RecordedAt) }

func (e Event) shortReason() *string { return OrNil(strictjson.Clip(e.Reason, MaxSummaryLength)) }

// sentDetail is what callbacks and receipts have in common.
type sentDetail struct {
	ContractVersion *string        `json:"contract_version"`
	IdempotencyKey  strictjson.ID  `json:"idempotency_key"`
	Actor           jsontext.Value `json:"actor"`
	Reason          string         `json:"reason"`
	OccurredAt      jsontext.Value `json:"occurred_at"`
	Evidence        jsontext.Value `json:"evidence"`
}

func (sent sentDetail) fill(e *Event, headerKey string) error {
	var keyErr, timeErr error
	e.IdempotencyKey, keyErr = idempotencyKey(headerKey, string(sent.IdempotencyKey))
	e.OccurredAt, timeErr = optionalTime("occurred_at", sent.OccurredAt)
	if e.OccurredAt != nil && e.OccurredAt.IsZero() {
		e.OccurredAt = nil // Go and .NET write the year 1 for a time that was never set
	}
	e.Reason = sent.Reason
	if strictjson.Present(sent.Evidence) {
		e.Evidence = sent.Evidence
	}
	if strictjson.Present(sent.Actor) {
		e.Actor = strictjson.EmptyArrayAsObject(strictjson.WholeNumberAsString(sent.Actor))
		if kind := e.Actor.Kind(); kind != jsontext.KindString && kind != jsontext.KindBeginObject || len(e.Actor) > MaxActorBytes {
			return Invalid("actor", "must be a string or an object of at most %d bytes", MaxActorBytes)
		}
	}
	return cmp.Or(keyErr, timeErr)
}
