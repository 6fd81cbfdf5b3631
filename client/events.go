package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// A Cursor is a place in the feed. It can be stored, and used after a restart.
type Cursor string

// The feed's two ends.
const (
	FromStart Cursor = ""
	FromNow   Cursor = "now"
)

// An Event is a fact or a receipt, as Govern recorded it.
type Event struct {
	// Type is "fact", with a Status, or "receipt", with an Outcome.
	Type    string  `json:"type"`
	Status  Status  `json:"status,omitempty"`
	Outcome Outcome `json:"outcome,omitempty"`

	// ProposalID and Sequence together identify the event.
	ProposalID string    `json:"proposal_id"`
	Sequence   int       `json:"sequence"`
	Writer     string    `json:"writer"`
	RecordedAt time.Time `json:"recorded_at"`
	// KeyID is empty for a fact that Govern wrote by itself.
	KeyID string `json:"key_id"`

	IdempotencyKey string          `json:"idempotency_key,omitempty"`
	HostRef        string          `json:"host_ref,omitempty"`
	PermitID       string          `json:"permit_id,omitempty"`
	Actor          json.RawMessage `json:"actor,omitempty"`
	Reason         string          `json:"reason,omitempty"`
	OccurredAt     time.Time       `json:"occurred_at,omitzero"`
	Evidence       json.RawMessage `json:"evidence,omitempty"`
	DetailOmitted  bool            `json:"detail_omitted,omitempty"` // by a very large trace; the feed has it
	Extra          json.RawMessage `json:"extra,omitempty"`

	// Resume is where to start again once this event is handled. Nothing after
	// the event is skipped, but the page that it came in may be repeated. Only
	// [Client.Events] sets it.
	Resume Cursor `json:"-"`
}

type feedPage struct {
	Events []Event `json:"data"`
	Next   Cursor  `json:"next_cursor"`
}

// Events yields every fact and receipt in the key's reach, once each, and then
// waits for more. It ends only with the loop or after yielding an error, such
// as that of ctx. [FromNow] means the moment when the loop starts.
//
// [ErrCursorLost] means that the database has lost events which the reader had
// seen. Start again with [FromStart].
func (c *Client) Events(ctx context.Context, from Cursor) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		// The first read is not held. FromNow moves, so a held read that was lost
		// and repeated would skip whatever came in between.
		cursor := from
		page, err := call[feedPage](ctx, c, feedRequest(cursor))
		var polled time.Time
		for err == nil {
			for i, event := range page.Events {
				if event.Resume = cursor; i == len(page.Events)-1 {
					event.Resume = page.Next
				}
				if !yield(event, nil) {
					return
				}
				polled = time.Time{} // There may be a backlog: read on at once.
			}
			cursor = page.Next
			page, err = callHeld[feedPage](ctx, c, feedRequest(cursor), &polled)
		}
		yield(Event{}, err)
	}
}

func feedRequest(cursor Cursor) request {
	query := url.Values{}
	if cursor != FromStart {
		query.Set("cursor", string(cursor))
	}
	return request{method: http.MethodGet, path: "/api/lifecycle-events", query: query, retry: transient}
}
