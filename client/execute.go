package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

// ReasonRedemptionUnanswered is the reason on the failed receipt that frees a
// permit whose redemption got no answer. The host is about to ask again, so
// [Client.Wait] does not take it for an outcome.
const ReasonRedemptionUnanswered = "redemption_unanswered"

const (
	// maxPermits bounds one Execute. A redemption whose reply is lost still
	// spends one of the grant's permits, and a bad network must not drain it.
	maxPermits = 3
	// maxReasonRunes keeps a long error from getting its receipt refused.
	maxReasonRunes = 1000
)

// An Action is what was approved. Act on it, not on a copy kept from delivery.
type Action struct {
	// PermitID names this execution. Store it with the change, so that after a
	// crash the host can tell which receipt it owes.
	PermitID    string          `json:"-"`
	Kind        string          `json:"kind"`
	Payload     json.RawMessage `json:"payload"`
	HostContext json.RawMessage `json:"host_context"`
}

// An ActFunc revalidates an action and carries it out. What it returns decides
// the receipt:
//
//   - nil: it succeeded. The evidence, if any, encodes as a JSON object.
//   - an error from [NothingChanged]: it failed, and may be tried again.
//   - any other error: nobody knows. No receipt is sent.
type ActFunc func(ctx context.Context, action Action) (evidence any, err error)

// NothingChanged marks err as a failure that certainly had no effect, such as a
// failed revalidation. A timeout is never one. The text of err becomes the
// receipt's reason, which the agent can read. NothingChanged(nil) is nil.
func NothingChanged(err error) error {
	if err == nil {
		return nil
	}
	return &unchangedError{err}
}

type unchangedError struct{ error }

func (e *unchangedError) Unwrap() error { return e.error }

// An UnsettledError means that Govern has no receipt for a permit that is, or
// may be, redeemed. Until it has one it issues no other permit for the
// proposal, so the action cannot run twice. Pass Receipt to
// [Client.SendReceipt] to settle it.
type UnsettledError struct {
	// Receipt is the one that is owed. If its Outcome is empty, the ActFunc
	// failed in an unknown state: find out what happened, and fill it in.
	Receipt Receipt
	Err     error
}

func (e *UnsettledError) Error() string {
	if e.Receipt.Outcome == "" {
		return fmt.Sprintf("govern: the outcome under permit %s is unknown: %v", e.Receipt.PermitID, e.Err)
	}
	return fmt.Sprintf("govern: permit %s still needs its %s receipt: %v", e.Receipt.PermitID, e.Receipt.Outcome, e.Err)
}

func (e *UnsettledError) Unwrap() error { return e.Err }

// Execute takes a permit for an accepted proposal, redeems it, calls act and
// sends the receipt. It returns the executed proposal.
//
// It calls act at most once, and only on Govern's answer to a redemption. Among
// any number of calls in any number of processes, act runs again only after a
// receipt has said that nothing was changed.
//
// A receipt is sent, and retried for the retry window, even if ctx has ended.
// An [*UnsettledError] means that one is still owed. After any other error
// this call changed nothing: Govern refused a permit ([ErrNoAuthority], for one),
// could not be reached, or act returned [NothingChanged].
//
// A panic in act passes through and, like a crash, leaves the permit redeemed
// with no receipt. Later calls get [ErrPermitOutstanding], and [Client.Trace]
// shows the permit.
func (c *Client) Execute(ctx context.Context, proposalID string, act ActFunc) (*Proposal, error) {
	action, err := c.authorize(ctx, proposalID)
	if err != nil {
		return nil, err
	}

	receipt := Receipt{PermitID: action.PermitID}
	if err = NothingChanged(ctx.Err()); err == nil {
		receipt.Evidence, err = act(ctx, action)
	}
	if err == nil {
		receipt.Outcome = OutcomeSucceeded
		return c.settle(ctx, proposalID, receipt)
	}
	if !changedNothing(err) {
		return nil, &UnsettledError{Receipt: receipt, Err: err}
	}
	receipt.Outcome, receipt.Reason = OutcomeFailed, reasonFor(err)
	if _, unsettled := c.settle(ctx, proposalID, receipt); unsettled != nil {
		return nil, unsettled
	}
	return nil, err
}

// changedNothing follows only plain wrapping. In a join of errors, one part
// that changed nothing says nothing of the others.
func changedNothing(err error) bool {
	for ; err != nil; err = errors.Unwrap(err) {
		if _, ok := err.(*unchangedError); ok { //nolint:errorlint // errors.As would search joins.
			return true
		}
	}
	return false
}

func reasonFor(err error) string {
	return fmt.Sprintf("%.*s", maxReasonRunes, err.Error())
}

// authorize returns the action from a redemption that Govern answered.
func (c *Client) authorize(ctx context.Context, proposalID string) (Action, error) {
	pace := newPacer(c.retryWindow)
	for permits := 1; ; permits++ {
		// Safe to repeat: asking again replaces a permit that is not redeemed.
		permit, err := call[issuedPermit](ctx, c, request{method: http.MethodPost, path: proposalPath(proposalID) + "/permits", retry: transientForHost})
		if err != nil {
			return Action{}, err
		}

		action, err := c.redeem(ctx, permit)
		switch {
		case err == nil:
			return action, nil
		case errors.Is(err, ErrPermitExpired):
			// It lapsed, or a late copy of our own request replaced it.
		case transient(err):
			// Govern may have redeemed it, or may yet. We have not acted, and saying
			// so frees the permit in the one case and voids it in the other.
			receipt := Receipt{PermitID: permit.ID, Outcome: OutcomeFailed, Reason: ReasonRedemptionUnanswered}
			if _, unsettled := c.settle(ctx, proposalID, receipt); unsettled != nil {
				return Action{}, unsettled
			}
		default:
			// That includes ErrPermitSpent. Whoever spent it may be acting on it,
			// so it is not ours to free.
			return Action{}, err
		}

		if permits == maxPermits {
			return Action{}, err
		}
		if err := pace.pauseAfter(ctx, err); err != nil {
			return Action{}, err
		}
	}
}

type issuedPermit struct {
	ID         string `json:"id"`
	Credential string `json:"credential"`
}

func (c *Client) redeem(ctx context.Context, permit *issuedPermit) (Action, error) {
	body := struct {
		Credential string `json:"credential"`
	}{permit.Credential}
	reply, err := call[struct {
		PermitID string `json:"permit_id"`
		Action   Action `json:"action"`
	}](ctx, c, request{method: http.MethodPost, path: "/api/execution-permits/redeem", body: body})
	if err != nil {
		return Action{}, err
	}
	// A 200 alone is not approval: a proxy can send one.
	if reply.PermitID == "" || reply.PermitID != permit.ID {
		return Action{}, errors.New("govern: the reply to a redemption does not name its permit")
	}
	reply.Action.PermitID = reply.PermitID
	return reply.Action, nil
}

// settle sends a receipt whether or not the caller is still waiting. The retry
// window bounds it.
func (c *Client) settle(ctx context.Context, proposalID string, receipt Receipt) (*Proposal, error) {
	proposal, err := c.SendReceipt(context.WithoutCancel(ctx), proposalID, receipt)
	if err != nil {
		return nil, &UnsettledError{Receipt: receipt, Err: err}
	}
	return proposal, nil
}
