package host

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/tonetify/govern/client"
)

// maxReviews stands in for a database's disk. A full host fails its deliveries,
// and Govern keeps them.
const maxReviews = 10_000

// A state is how far a review has come.
type state string

const (
	stateWaiting   state = "waiting"
	stateWorking   state = "working"
	stateBlocked   state = "blocked" // Accepted, but not carried out. It can be tried again.
	stateRefunded  state = "refunded"
	stateDismissed state = "dismissed"
	stateClosed    state = "closed" // Govern has it as expired, or not at all.
)

// A review is the host's one record of a proposal.
type review struct {
	Proposal *client.Proposal
	State    state
	// Note tells the reviewer why the review is in its state.
	Note string
}

// Ref is the review's host_ref.
func (r review) Ref() string { return "review-" + r.Proposal.ID }

// Tenant is the customer that the review belongs to.
func (r review) Tenant() string { return r.Proposal.RuntimeContext.HostTenant }

// reviews is the host's table of reviews. Its key is the proposal's id, because
// an idempotency key is unique only within a tenant.
type reviews struct {
	mu         sync.Mutex
	byProposal map[string]*review
}

// open stores a review of p unless there is one already, and names it.
func (rs *reviews) open(_ context.Context, p *client.Proposal) (string, error) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if r, ok := rs.byProposal[p.ID]; ok {
		return r.Ref(), nil
	}
	if len(rs.byProposal) >= maxReviews {
		return "", errors.New("no room for another review")
	}
	if rs.byProposal == nil {
		rs.byProposal = map[string]*review{}
	}
	r := &review{Proposal: p, State: stateWaiting}
	rs.byProposal[p.ID] = r
	return r.Ref(), nil
}

var (
	errNoReview = errors.New("there is no such review")
	errDecided  = errors.New("that review has already been decided")
)

// move puts a review into a state if it is in one of from. Of two people who
// press a button at once, one gets errDecided.
func (rs *reviews) move(proposalID string, to state, note string, from ...state) (review, error) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r, ok := rs.byProposal[proposalID]
	if !ok {
		return review{}, errNoReview
	}
	if !slices.Contains(from, r.State) {
		return review{}, errDecided
	}
	r.State, r.Note = to, note
	return *r, nil
}

// newestFirst returns a copy of every review.
func (rs *reviews) newestFirst() []review {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	all := make([]review, 0, len(rs.byProposal))
	for _, r := range rs.byProposal {
		all = append(all, *r)
	}
	slices.SortFunc(all, func(a, b review) int {
		return cmp.Or(b.Proposal.CreatedAt.Compare(a.Proposal.CreatedAt), cmp.Compare(b.Proposal.ID, a.Proposal.ID))
	})
	return all
}
