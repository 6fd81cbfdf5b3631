package client

import (
	"cmp"
	"context"
	"net/http"
	"time"
)

const contractVersion = "v1"

// A Fact is something that a host has decided or done.
type Fact struct {
	// Status is accepted, rejected, executed or expired.
	Status Status `json:"status"`
	// IdempotencyKey is unique in the proposal. It defaults to the status, which
	// makes a report safe to repeat even after a restart.
	IdempotencyKey string `json:"idempotency_key"`
	HostRef        string `json:"host_ref,omitempty"`
	// Actor is a string, or a value that encodes as a JSON object.
	Actor      any       `json:"actor,omitempty"`
	Reason     string    `json:"reason,omitempty"`
	OccurredAt time.Time `json:"occurred_at,omitzero"`
	Evidence   any       `json:"evidence,omitempty"`
}

// An Outcome is how an execution ended.
type Outcome string

// There is no outcome for "unknown": a host that does not know sends no receipt.
const (
	OutcomeSucceeded Outcome = "succeeded"
	OutcomeFailed    Outcome = "failed" // Nothing was changed.
)

// A Receipt is a host's evidence of one execution.
type Receipt struct {
	Outcome Outcome `json:"outcome"`
	// PermitID is the permit that the host acted under, if any.
	PermitID string `json:"permit_id,omitempty"`
	// IdempotencyKey is required without a permit. With one it defaults to a key
	// made from PermitID.
	IdempotencyKey string `json:"idempotency_key"`
	// Actor is a string, or a value that encodes as a JSON object.
	Actor      any       `json:"actor,omitempty"`
	Reason     string    `json:"reason,omitempty"`
	OccurredAt time.Time `json:"occurred_at,omitzero"`
	Evidence   any       `json:"evidence,omitempty"`
}

// Report records a fact, under the writer that its status calls for, and
// returns the proposal as it then is.
//
// No error means stored, not agreed: the proposal may have been withdrawn a
// moment before. Go on to act only if the returned status is [StatusAccepted].
func (c *Client) Report(ctx context.Context, proposalID string, fact Fact) (*Proposal, error) {
	var body struct {
		Lifecycle struct {
			Fact
			ContractVersion string `json:"contract_version"`
			Writer          string `json:"writer"`
		} `json:"action_proposal_lifecycle"`
	}
	fact.IdempotencyKey = cmp.Or(fact.IdempotencyKey, string(fact.Status))
	body.Lifecycle.Fact = fact
	body.Lifecycle.ContractVersion = contractVersion
	body.Lifecycle.Writer = "host"
	if fact.Status == StatusAccepted || fact.Status == StatusRejected {
		body.Lifecycle.Writer = "surface"
	}
	return c.record(ctx, proposalPath(proposalID)+"/lifecycle", body)
}

// SendReceipt records how an execution ended, and returns the proposal as it
// then is. Success makes the proposal executed. Failure leaves its status, and
// frees the permit that the receipt names.
//
// [Client.Execute] sends its own receipts. Use this one to act without a permit,
// or to settle an [UnsettledError].
func (c *Client) SendReceipt(ctx context.Context, proposalID string, receipt Receipt) (*Proposal, error) {
	if receipt.IdempotencyKey == "" && receipt.PermitID != "" {
		receipt.IdempotencyKey = "permit-" + receipt.PermitID
	}
	return c.record(ctx, proposalPath(proposalID)+"/receipts", receipt)
}

func (c *Client) record(ctx context.Context, path string, body any) (*Proposal, error) {
	reply, err := call[struct {
		Proposal Proposal `json:"proposal"`
	}](ctx, c, request{method: http.MethodPost, path: path, body: body, retry: transientForHost})
	if err != nil {
		return nil, err
	}
	return &reply.Proposal, nil
}
