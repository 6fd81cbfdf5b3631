package govern

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

// Proposal is an action that an agent proposed, and where it stands.
type Proposal struct {
	Header
	State
	Content
	HostVersion int64 // of its host, when the proposal was admitted or read
}

// Header is the small part of a proposal that is fixed at creation.
type Header struct {
	ID uuid.UUID
	Scope
	Kind           string
	IdempotencyKey string
	ExpiryWriter   ExpiryWriter
	PermitRequired bool
	CreatedBy      KeyName
	TraceParent    string
	Size           int // of the content, known before it is loaded
	CreatedAt      time.Time
	ExpiresAt      time.Time
}

// PrunedTitle stands in a list for the title of a proposal that has lost its content.
const PrunedTitle = "(content removed by retention)"

// Content is the large part of a proposal. Body is nil until it is loaded.
type Content struct {
	Body     []byte // the delivery, rendered once
	Metadata []byte // the agent's own object; no host sees it
}

// State is what changes. All of it but Delivery follows from the proposal's history.
type State struct {
	Status            Status
	HostRef           string
	Decision          *Decision
	Execution         *Execution
	Receipts          int
	OpenDiscrepancies []DiscrepancyKind
	Delivery          Delivery
	DueAt             time.Time // when time alone next changes the proposal; zero if never
}

// Decision sums up the highest of the accepted, expired and rejected facts.
type Decision struct {
	Status Status         `json:"status"`
	Actor  jsontext.Value `json:"actor"`
	Reason *string        `json:"reason"`
	At     time.Time      `json:"at"`
}

// Execution sums up the first success that the host reported or, failing that, its last failure.
type Execution struct {
	Outcome Outcome   `json:"outcome"`
	Reason  *string   `json:"reason"`
	At      time.Time `json:"at"`
}

// standing is what a reply adds to the delivery.
type standing struct {
	CreatedBy     KeyName           `json:"created_by"`
	HostRef       *string           `json:"host_ref"`
	Decision      *Decision         `json:"decision"`
	Execution     *Execution        `json:"execution"`
	Discrepancies []DiscrepancyKind `json:"discrepancies"`
	Delivery      struct {
		State         DeliveryState `json:"state"`
		Attempts      int           `json:"attempts"`
		NextAttemptAt *time.Time    `json:"next_attempt_at"`
		LastError     *string       `json:"last_error"`
	} `json:"delivery"`
}

// statusInBody cannot match early: only strings come before it, and their quotes are escaped.
var statusInBody = []byte(`,"status":"proposed"`)

// JSON returns the proposal as a key of the given role may see it. The stored
// delivery is spliced rather than parsed, so a reply costs one copy.
func (p *Proposal) JSON(viewer Role) (jsontext.Value, error) {
	before, after, found := bytes.Cut(p.Body, statusInBody)
	if !found {
		return nil, fmt.Errorf("proposal %s: its content is not loaded", p.ID)
	}
	now := standing{CreatedBy: p.CreatedBy, HostRef: OrNil(p.HostRef), Decision: p.Decision, Execution: p.Execution, Discrepancies: p.OpenDiscrepancies}
	now.Delivery.State = p.Delivery.State
	now.Delivery.Attempts = p.Delivery.Attempts
	now.Delivery.NextAttemptAt = OrNil(p.Delivery.NextAttemptAt)
	now.Delivery.LastError = OrNil(p.Delivery.LastError)
	tail, err := strictjson.Marshal(&now)
	if err != nil {
		return nil, err
	}
	var metadataName, metadata []byte
	if viewer != RoleHost {
		metadataName, metadata = []byte(`,"metadata":`), p.Metadata
	}
	return slices.Concat(
		before, []byte(`,"status":"`+p.Status+`"`), after[:len(after)-len("}")],
		metadataName, metadata, []byte(","), tail[len("{"):],
	), nil
}
