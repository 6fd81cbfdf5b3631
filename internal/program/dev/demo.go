package dev

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/examples"
	"github.com/tonetify/govern/examples/host"
	"github.com/tonetify/govern/internal/govern"
)

// demoTimeout is far beyond the second or two that a demonstration takes.
const demoTimeout = time.Minute

// Demonstrate takes a proposal through a failed attempt, delivery, acceptance
// and execution, and returns its trace. It leaves another on the review page.
func (s *Stack) Demonstrate(ctx context.Context) (*govern.Trace, error) {
	ctx, cancel := context.WithTimeout(ctx, demoTimeout)
	defer cancel()
	trace, err := s.refundOneOrder(ctx)
	if err == nil {
		err = s.fillReviewPage(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("the demonstration did not finish (see %s): %w", s.LogFile, err)
	}
	return trace, nil
}

func (s *Stack) refundOneOrder(ctx context.Context) (*govern.Trace, error) {
	order := newOrder()
	s.host.FailFirstAttempt(fmt.Sprint("refund-order-", order))
	id, err := s.deliverRefund(ctx, order)
	if err != nil {
		return nil, err
	}
	if err := host.Accept(ctx, s.HostURL, id.String()); err != nil {
		return nil, err
	}
	if err := s.await(ctx, id, govern.StatusExecuted, govern.StatusDelivered, govern.StatusAccepted); err != nil {
		return nil, err
	}
	return s.api.Proposals.Trace(ctx, s.operator, id)
}

// fillReviewPage brings back the reviews that were open when the example host,
// which keeps them in memory, last stopped. If there are none it makes one.
func (s *Stack) fillReviewPage(ctx context.Context) error {
	open, err := s.api.Proposals.List(ctx, s.operator, govern.Filter{Host: hostName, Status: govern.StatusDelivered}, govern.Paging{})
	if err != nil {
		return err
	}
	var restored int
	for _, p := range open.Data {
		_, err := s.api.Proposals.Redeliver(ctx, s.operator, p.ID)
		if err == nil {
			restored++
		} else if govern.CodeOf(err) != govern.CodeNotDeliverable { // it has just expired
			return err
		}
	}
	if restored > 0 {
		return nil
	}
	_, err = s.deliverRefund(ctx, newOrder())
	return err
}

// newOrder is random, since the database remembers the keys of earlier runs.
func newOrder() int64 {
	return 10_000_000 + rand.Int64N(90_000_000) //nolint:gosec // An order number is no secret.
}

func (s *Stack) deliverRefund(ctx context.Context, order int64) (uuid.UUID, error) {
	agent, err := s.api.Registry.Authenticate(ctx, s.AgentKey)
	if err != nil {
		return uuid.Nil, err
	}
	request, err := govern.ReadProposal(agent, examples.Proposal(order), "")
	if err != nil {
		return uuid.Nil, err
	}
	p, _, err := s.api.Proposals.Create(ctx, agent, request)
	if err != nil {
		return uuid.Nil, err
	}
	return p.ID, s.await(ctx, p.ID, govern.StatusDelivered, govern.StatusProposed)
}

func (s *Stack) await(ctx context.Context, id uuid.UUID, want govern.Status, while ...govern.Status) error {
	p, err := s.api.Proposals.Await(ctx, s.operator, id, demoTimeout, while)
	if err == nil && p.Status != want {
		return fmt.Errorf("proposal %s is %s, not %s", id, p.Status, want)
	}
	return err
}

// Curl is a shell command that makes a new proposal each time that it is run.
func (s *Stack) Curl() string {
	return fmt.Sprintf(`curl %s/api/action-proposals -H "Authorization: Bearer %s" -d '{"bot_profile_id":%q,"kind":%q,`+
		`"idempotency_key":"curl-'$(date +%%s)'","display":{"title":"Refund a ticket"},`+
		`"payload":{"order_id":'$(date +%%s)',"amount":1200,"currency":"TWD"}}'`,
		s.APIURL, s.AgentKey, profileName, refundKind)
}
