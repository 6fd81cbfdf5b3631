// Package audit compares what Govern told its clients with what the host received and
// what Govern holds. It imports only the standard library: it knows Govern by its
// documented JSON, so it cannot inherit one of Govern's mistakes.
package audit

import (
	"encoding/json"
	"time"
)

// Evidence is everything known about a run, gathered once it has come to rest.
type Evidence struct {
	Acknowledged []Acknowledgement
	Host         HostLog
	Traces       []Trace
	// Feed is what one reader saw, following the events feed throughout the run.
	Feed []Event
	// Neighbour is nil if Govern had the database to itself.
	Neighbour *NeighbourLog
}

// Acknowledgement is a create that was answered 200 or 201.
type Acknowledgement struct {
	ProposalID, Payload string
}

// HostLog is the host's own account.
type HostLog struct {
	Arrivals []Arrival
	Reports  []Report
	Actions  []Action
	// Mishaps counts the crashes and lost replies that the host staged, by name.
	Mishaps map[string]int
	// Surprises are replies and requests that a correct Govern never sends.
	Surprises []string
}

// Arrival is one POST to the sink.
type Arrival struct {
	ProposalID, Payload string
	// Digest covers the whole body and the Idempotency-Key header.
	Digest string
	From   string
	At     time.Time
	// Kept is false if the sink failed before it stored the proposal.
	Kept bool
}

// Report is a fact or a receipt that the host sent. Claim is its status or outcome.
type Report struct {
	ProposalID, Key, Claim string
	Acknowledged           bool
}

// Action is one execution under a permit: a refund that was paid.
type Action struct {
	ProposalID, PermitID, Payload string
}

// Trace is Govern's record of one proposal.
type Trace struct {
	Proposal struct {
		ID      string          `json:"id"`
		Key     string          `json:"idempotency_key"`
		Status  string          `json:"status"`
		Payload json.RawMessage `json:"payload"`
	} `json:"proposal"`
	Facts    []Event  `json:"facts"`
	Receipts []Event  `json:"receipts"`
	Permits  []Permit `json:"permits"`
}

// Event is a fact, which has a Status, or a receipt, which has an Outcome.
type Event struct {
	ProposalID string `json:"proposal_id"`
	Sequence   int    `json:"sequence"`
	Key        string `json:"idempotency_key"`
	Status     string `json:"status"`
	Outcome    string `json:"outcome"`
}

// Permit is Govern's record of one permit.
type Permit struct {
	ID    string `json:"id"`
	State string `json:"state"`
}
