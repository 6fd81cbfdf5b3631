package host

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/tonetify/govern/client"
)

const (
	// reviewer is who decides. A real host names the person who is logged in.
	reviewer = "example-reviewer"
	// outagePause separates one round of the client's own retries from the next.
	outagePause = 2 * time.Second
)

// carryOut reports a person's decision and acts on it. It returns the state in
// which that leaves the review, and a note for the page.
func (h *Host) carryOut(ctx context.Context, r review, decision client.Status) (state, string) {
	fact := client.Fact{Status: decision, HostRef: r.Ref(), Actor: reviewer}
	p, err := h.persist(ctx, func() (*client.Proposal, error) { return h.govern.Report(ctx, r.Proposal.ID, fact) })
	switch {
	case err != nil:
		return stateClosed, err.Error()
	case decision == client.StatusRejected:
		return stateDismissed, ""
	case p.Status != client.StatusAccepted:
		// Stored is not agreed: it may have been withdrawn a moment before.
		return stateClosed, "Govern has this proposal as " + string(p.Status) + ", so nothing was done."
	}
	return h.execute(ctx, r)
}

func (h *Host) execute(ctx context.Context, r review) (state, string) {
	var paid *refund
	_, err := h.govern.Execute(ctx, r.Proposal.ID, func(_ context.Context, action client.Action) (any, error) {
		// A permit says that the action was approved, not that it is still right.
		refund, err := readRefund(action.Kind, action.Payload)
		if err == nil {
			err = h.shop.pay(r.Tenant(), refund)
		}
		if err != nil {
			return nil, client.NothingChanged(err)
		}
		paid = &refund
		return evidence{Refunded: refund.String()}, nil
	})

	if owed, ok := errors.AsType[*client.UnsettledError](err); ok {
		send := func() (*client.Proposal, error) { return h.govern.SendReceipt(ctx, r.Proposal.ID, owed.Receipt) }
		if _, err := h.persist(ctx, send); err != nil {
			h.log.ErrorContext(ctx, "receipt not sent", "proposal_id", r.Proposal.ID, "permit_id", owed.Receipt.PermitID, "error", err)
		}
	}
	if paid == nil {
		return stateBlocked, err.Error()
	}
	return stateRefunded, "Paid back " + paid.String() + "."
}

type evidence struct {
	Refunded string `json:"refunded"`
}

// persist repeats a callback until Govern answers it or ctx ends. A real host
// does this from an outbox table, so that a restart loses no callback.
func (h *Host) persist(ctx context.Context, callback func() (*client.Proposal, error)) (*client.Proposal, error) {
	for {
		p, err := callback()
		if err == nil || refused(err) || !h.waitOut(ctx, err) {
			return p, err
		}
	}
}

// refused reports whether sending the same callback again is pointless.
func refused(err error) bool {
	reply, ok := errors.AsType[*client.Error](err)
	return ok && reply.Code != "" && reply.Status < http.StatusInternalServerError &&
		reply.Status != http.StatusUnauthorized && reply.Status != http.StatusRequestTimeout
}

// waitOut logs a failure to reach Govern and pauses. It is false once ctx ends.
func (h *Host) waitOut(ctx context.Context, failure error) bool {
	if ctx.Err() == nil {
		h.log.WarnContext(ctx, "will try Govern again", "error", failure)
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(outagePause):
		return true
	}
}

// followExpiries takes withdrawn and expired proposals off the reviewer's desk.
// It is a courtesy: carryOut refuses any that it misses.
func (h *Host) followExpiries(ctx context.Context) {
	cursor := client.FromNow
	for {
		for event, err := range h.govern.Events(ctx, cursor) {
			if err != nil {
				if !h.waitOut(ctx, err) {
					return
				}
				break
			}
			if event.Status == client.StatusExpired {
				// Not every proposal has a review that is still waiting.
				_, _ = h.reviews.move(event.ProposalID, stateClosed, "It was withdrawn, or its time ran out.", stateWaiting)
			}
			cursor = event.Resume
		}
	}
}
