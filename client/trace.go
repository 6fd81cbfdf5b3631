package client

import (
	"context"
	"net/http"
	"time"
)

// A Trace is everything on record about one proposal.
type Trace struct {
	Proposal      Proposal      `json:"proposal"`
	Facts         []Event       `json:"facts"`
	Attempts      []Attempt     `json:"attempts"`
	Permits       []Permit      `json:"permits"`
	Receipts      []Event       `json:"receipts"`
	Discrepancies []Discrepancy `json:"discrepancies"`
	// Keys are those that wrote its facts and receipts.
	Keys []KeyName `json:"keys"`
	// AttemptsOmitted is how many attempts a very long list leaves out.
	AttemptsOmitted int `json:"attempts_omitted,omitempty"`
}

// An Attempt is one POST to a sink.
type Attempt struct {
	Number     int       `json:"number"`
	StartedAt  time.Time `json:"started_at"`
	DurationMS float64   `json:"duration_ms"`
	// StatusCode is zero if the sink did not answer.
	StatusCode int    `json:"status_code,omitempty"`
	Error      string `json:"error,omitempty"`
	// Reply is the start of the sink's answer. An agent key never sees it.
	Reply string `json:"reply,omitempty"`
}

// A Permit is leave to act on a proposal once.
type Permit struct {
	ID      string `json:"id"`
	GrantID string `json:"grant_id"`
	// State is issued, redeemed, succeeded, failed or void. A redeemed permit
	// awaits its receipt.
	State      string    `json:"state"`
	IssuedAt   time.Time `json:"issued_at"`
	ExpiresAt  time.Time `json:"expires_at"`
	RedeemedAt time.Time `json:"redeemed_at,omitzero"`
}

// A Discrepancy is something on record that a person should look at.
type Discrepancy struct {
	ID       string    `json:"id"`
	Kind     string    `json:"kind"`
	PermitID string    `json:"permit_id,omitempty"`
	OpenedAt time.Time `json:"opened_at"`
	ClosedAt time.Time `json:"closed_at,omitzero"`
	Note     string    `json:"note,omitempty"`
}

// Trace returns a proposal's whole record.
func (c *Client) Trace(ctx context.Context, id string) (*Trace, error) {
	return call[Trace](ctx, c, request{method: http.MethodGet, path: proposalPath(id) + "/trace", retry: transient})
}
