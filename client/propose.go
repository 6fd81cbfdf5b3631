package client

import (
	"context"
	"math"
	"net/http"
	"time"
)

// A Draft is a proposal that has yet to be made. Each field of type any takes
// a value that encodes as a JSON object, or nil.
type Draft struct {
	// Profile, Kind, IdempotencyKey and Display.Title are required.
	Profile string `json:"bot_profile_id"`
	Kind    string `json:"kind"`
	// IdempotencyKey should come from the action, as "refund-order-1042" does,
	// so that an agent that starts again does not propose it again.
	IdempotencyKey string  `json:"idempotency_key"`
	Display        Display `json:"display"`

	// HostContext is passed to the host whole. See [Tenant].
	HostContext     any `json:"-"`
	Payload         any `json:"payload,omitempty"`
	ContextSnapshot any `json:"context_snapshot,omitempty"`
	ReviewPayload   any `json:"review_payload,omitempty"`
	// Metadata is the agent's own. No host ever sees it.
	Metadata any `json:"metadata,omitempty"`

	// Set at most one of these. With neither, the profile's default applies.
	// ExpiresIn is rounded up to a whole second.
	ExpiresAt time.Time     `json:"expires_at,omitzero"`
	ExpiresIn time.Duration `json:"-"`
}

// Tenant returns a host context that names the host's customer and nothing else.
func Tenant(slug string) any {
	return struct {
		Slug string `json:"organization_slug"`
	}{slug}
}

type sentContext struct {
	HostContext any `json:"host_context,omitempty"`
}

// Propose stores a proposal, which Govern then delivers to its host. Proposing
// the same draft again returns the same proposal as it is now; another draft
// under the same key is [ErrKeyReused].
func (c *Client) Propose(ctx context.Context, draft Draft) (*Proposal, error) {
	body := struct {
		Draft
		RuntimeContext sentContext `json:"runtime_context,omitzero"`
		ExpiresIn      float64     `json:"expires_in,omitzero"`
	}{draft, sentContext{draft.HostContext}, math.Ceil(draft.ExpiresIn.Seconds())}
	return call[Proposal](ctx, c, request{method: http.MethodPost, path: "/api/action-proposals", body: body, retry: transient})
}

// Proposal returns a proposal as it is now.
func (c *Client) Proposal(ctx context.Context, id string) (*Proposal, error) {
	return call[Proposal](ctx, c, request{method: http.MethodGet, path: proposalPath(id), retry: transient})
}

// Withdraw expires an undecided proposal now, and does nothing to one that has
// expired. Any other is [ErrAlreadyDecided].
func (c *Client) Withdraw(ctx context.Context, id string) (*Proposal, error) {
	return call[Proposal](ctx, c, request{method: http.MethodPost, path: proposalPath(id) + "/withdraw", retry: transient})
}
