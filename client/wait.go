package client

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// minPollInterval keeps a client from spinning when polls return at once, as
// they do from an API that is shutting down.
const minPollInterval = 100 * time.Millisecond

// Wait blocks until a proposal has an outcome, or ctx ends. The outcome is one of:
//
//   - [StatusExecuted], [StatusRejected] or [StatusExpired];
//   - [StatusFailed]: Govern gave up delivering it;
//   - an Execution whose outcome is [OutcomeFailed]: the host tried, and changed
//     nothing.
//
// The last two need not be the end, since an operator can redeliver and a host
// can try again. [Client.WaitWhile] waits past them.
func (c *Client) Wait(ctx context.Context, id string) (*Proposal, error) {
	open := []Status{StatusProposed, StatusDelivered, StatusAccepted}
	return c.poll(ctx, id, open, func(p *Proposal) bool {
		e := p.Execution
		return e != nil && e.Outcome == OutcomeFailed && e.Reason != ReasonRedemptionUnanswered
	})
}

// WaitWhile blocks until a proposal's status is none of those given, or ctx ends.
func (c *Client) WaitWhile(ctx context.Context, id string, statuses ...Status) (*Proposal, error) {
	return c.poll(ctx, id, statuses, func(*Proposal) bool { return false })
}

func (c *Client) poll(ctx context.Context, id string, while []Status, stop func(*Proposal) bool) (*Proposal, error) {
	names := make([]string, len(while))
	for i, status := range while {
		names[i] = string(status)
	}
	held := request{method: http.MethodGet, path: proposalPath(id), query: url.Values{"while": {strings.Join(names, ",")}}}

	// The first read is not held: a receipt that has already come wakes nobody.
	p, err := c.Proposal(ctx, id)
	var polled time.Time
	for err == nil && slices.Contains(while, p.Status) && !stop(p) {
		p, err = callHeld[Proposal](ctx, c, held, &polled)
	}
	return p, err
}

// callHeld makes one long poll, no sooner than minPollInterval after the last.
func callHeld[Reply any](ctx context.Context, c *Client, req request, last *time.Time) (*Reply, error) {
	if err := sleep(ctx, time.Until(last.Add(minPollInterval))); err != nil {
		return nil, err
	}
	*last = time.Now()
	req.query.Set("wait", strconv.Itoa(int(longPoll.Seconds())))
	req.hold, req.retry = longPoll, transient
	return call[Reply](ctx, c, req)
}
