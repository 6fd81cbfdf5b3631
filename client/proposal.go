package client

import (
	"encoding/json"
	"time"
)

// A Status says how far a proposal has come.
type Status string

// The statuses, lowest first. A proposal has the highest among its facts.
const (
	StatusProposed  Status = "proposed"
	StatusFailed    Status = "failed" // Govern gave up delivering it.
	StatusDelivered Status = "delivered"
	StatusAccepted  Status = "accepted"
	StatusExpired   Status = "expired" // Its time ran out, or it was withdrawn.
	StatusRejected  Status = "rejected"
	StatusExecuted  Status = "executed"
)

// A Proposal is an action that an agent has asked a host to review.
type Proposal struct {
	ID              string          `json:"id"`
	IdempotencyKey  string          `json:"idempotency_key"`
	Status          Status          `json:"status"`
	Kind            string          `json:"kind"`
	Host            string          `json:"host"`
	Profile         string          `json:"bot_profile_id"`
	RuntimeContext  RuntimeContext  `json:"runtime_context"`
	Display         Display         `json:"display"`
	Payload         json.RawMessage `json:"payload"`
	ContextSnapshot json.RawMessage `json:"context_snapshot"`
	// ReviewPayload is the agent's case for the action. It proves nothing.
	ReviewPayload  json.RawMessage `json:"review_payload"`
	PermitRequired bool            `json:"permit_required"`
	CreatedAt      time.Time       `json:"created_at"`
	ExpiresAt      time.Time       `json:"expires_at"`

	// The rest is empty in a proposal that a sink receives.

	// Metadata is the agent's own. A host key never sees it.
	Metadata json.RawMessage `json:"metadata,omitempty"`
	// CreatedBy is the key that proposed it.
	CreatedBy KeyName `json:"created_by"`
	// HostRef names the host's record of the proposal.
	HostRef string `json:"host_ref"`
	// Decision is nil until the proposal is decided.
	Decision *Decision `json:"decision"`
	// Execution is nil until the host reports one.
	Execution *Execution `json:"execution"`
	// Discrepancies lists the kinds that are open.
	Discrepancies []string `json:"discrepancies"`
	Delivery      Delivery `json:"delivery"`
}

// A RuntimeContext says on whose behalf a proposal or a tool call is made.
type RuntimeContext struct {
	// Workspace is Govern's tenant. It is never the host's.
	Workspace string `json:"organization_slug"`
	// HostTenant is the host's own customer, or empty if the agent named none.
	HostTenant  string          `json:"host_organization_slug"`
	HostContext json.RawMessage `json:"host_context"`
}

// A Decision is what was decided about a proposal, and by whom.
type Decision struct {
	Status Status `json:"status"`
	// Actor is a JSON string or object, as the host sent it.
	Actor  json.RawMessage `json:"actor"`
	Reason string          `json:"reason"`
	At     time.Time       `json:"at"`
}

// An Execution is the host's latest word on acting on a proposal.
type Execution struct {
	Outcome Outcome   `json:"outcome"`
	Reason  string    `json:"reason"`
	At      time.Time `json:"at"`
}

// A Delivery is Govern's progress in getting a proposal to its host.
type Delivery struct {
	// State is pending, retrying, delivered, failed or stopped.
	State         string    `json:"state"`
	Attempts      int       `json:"attempts"`
	NextAttemptAt time.Time `json:"next_attempt_at,omitzero"`
	LastError     string    `json:"last_error"`
}

// A Display is the copy that a reviewer reads.
type Display struct {
	Title string
	Body  string
	// Extra holds every other member, and a body that is not a string.
	Extra map[string]json.RawMessage
}

// MarshalJSON writes one flat object.
func (d Display) MarshalJSON() ([]byte, error) {
	members := make(map[string]any, len(d.Extra)+2)
	for name, value := range d.Extra {
		members[name] = value
	}
	members["title"] = d.Title
	if d.Body != "" {
		members["body"] = d.Body
	}
	return marshal(members)
}

// UnmarshalJSON matches names exactly. Struct tags would also take "Title", and
// show the reviewer something other than what Govern has on record.
func (d *Display) UnmarshalJSON(data []byte) error {
	*d = Display{}
	if err := json.Unmarshal(data, &d.Extra); err != nil {
		return err
	}
	for name, text := range map[string]*string{"title": &d.Title, "body": &d.Body} {
		if json.Unmarshal(d.Extra[name], text) == nil {
			delete(d.Extra, name)
		}
	}
	return nil
}

// A KeyName says which key did something.
type KeyName struct {
	KeyID string `json:"key_id"`
	// Name is empty if the key was given none.
	Name string `json:"name"`
}
