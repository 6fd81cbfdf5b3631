package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/tonetify/govern/test/system/audit"
	"github.com/tonetify/govern/test/system/caller"
	"github.com/tonetify/govern/test/system/script"
)

const (
	mishapChance = 0.08
	// reviewLimit is far beyond any outage of a run: a review that reaches it is stuck.
	reviewLimit = 5 * time.Minute
)

// clerk makes one proposal's calls to Govern, with its own share of bad luck.
type clerk struct {
	host     *host
	delivery delivery
	luck     *rand.Rand
}

func (h *host) review(d delivery) error {
	var order struct {
		Number  uint64
		Verdict script.Verdict
	}
	if err := json.Unmarshal(d.Payload, &order); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), reviewLimit)
	defer cancel()
	c := clerk{h, d, rand.New(rand.NewPCG(h.seed, order.Number))}

	var err error
	switch order.Verdict {
	case script.Ignore:
	case script.Reject:
		err = c.reportFact(ctx, "rejected", "surface")
	case script.Accept, script.Race, script.Reverse:
		err = c.reportFact(ctx, "accepted", "surface")
	}
	switch {
	case err != nil:
		return err
	case d.PermitRequired && order.Verdict == script.Race:
		rival := executor{clerk: clerk{h, d, rand.New(rand.NewPCG(c.luck.Uint64(), order.Number))}}
		done := make(chan error)
		go func() { done <- rival.run(ctx) }()
		return errors.Join((&executor{clerk: c}).run(ctx), <-done)
	case d.PermitRequired:
		return (&executor{clerk: c, reverse: order.Verdict == script.Reverse}).run(ctx)
	case order.Verdict == script.Reverse:
		return c.reportFact(ctx, "rejected", "surface")
	case order.Verdict == script.Accept, order.Verdict == script.Race:
		return c.reportFact(ctx, "executed", "host")
	}
	return nil
}

func (c clerk) reportFact(ctx context.Context, status, writer string) error {
	key := "fact-" + status
	return c.report(ctx, key, status, "/lifecycle", script.LostFactReply, map[string]map[string]string{
		"action_proposal_lifecycle": {"idempotency_key": key, "status": status, "writer": writer},
	})
}

func (c clerk) sendReceipt(ctx context.Context, permitID, outcome string) error {
	key := "receipt-" + permitID
	return c.report(ctx, key, outcome, "/receipts", script.LostReceiptReply, map[string]string{
		"idempotency_key": key, "outcome": outcome, "permit_id": permitID,
	})
}

func (c clerk) report(ctx context.Context, key, claim, route, lostReply string, body any) error {
	reply, err := c.post(ctx, c.path(route), lostReply, body)
	if err == nil {
		err = reply.Decode(&struct{}{})
	}
	c.host.record(func(l *audit.HostLog) {
		l.Reports = append(l.Reports, audit.Report{ProposalID: c.delivery.ID, Key: key, Claim: claim, Acknowledged: err == nil})
	})
	if err != nil {
		return fmt.Errorf("report %s: %w", claim, err)
	}
	return nil
}

func (c clerk) path(route string) string { return "/api/action-proposals/" + c.delivery.ID + route }

// post sends the request until it has a reply that it does not then lose.
func (c clerk) post(ctx context.Context, path, lostReply string, body any) (caller.Reply, error) {
	request := caller.Request{Method: http.MethodPost, Path: path, Key: script.Key(c.delivery.Host), Body: body}
	for {
		reply, err := request.Insist(ctx, func() []string { return c.host.apis })
		if err != nil || !c.suffers(lostReply) {
			return reply, err
		}
	}
}

func (c clerk) suffers(mishap string) bool {
	if c.luck.Float64() >= mishapChance {
		return false
	}
	c.host.record(func(l *audit.HostLog) { l.Mishaps[mishap]++ })
	return true
}
