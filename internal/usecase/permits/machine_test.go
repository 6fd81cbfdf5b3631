package permits_test

import (
	"crypto/rand"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

// machine takes each step in Govern and in the model, and compares the verdicts.
type machine struct {
	model
	shop    shop
	kind    string // keeps this run's grants from other runs' proposals
	repeats []func(*rapid.T)
	seen    map[string]bool
}

func TestChainAgreesWithItsModel(t *testing.T) {
	t.Parallel()
	s, seen := newShop(t), map[string]bool{}
	rapid.Check(t, func(t *rapid.T) {
		m := &machine{shop: s, kind: rand.Text(), seen: seen}
		m.grant(t)
		m.propose(t)
		t.Repeat(map[string]func(*rapid.T){
			"propose": m.propose, "grant": m.grant, "disturb": m.disturb, "repeat": m.repeat,
			"ask": m.ask, "redeem": m.redeem, "receipt": m.receipt,
			"ask, disturb, redeem": func(t *rapid.T) {
				if p := m.proposals[len(m.proposals)-1]; m.askFor(t, p) {
					m.disturbOne(t, p)
					m.redeemOne(t, p.permits[len(p.permits)-1])
				}
			},
		})
		m.checkRecords(t)
	})
	for _, outcome := range []string{
		"ask 201", "ask not_accepted", "ask no_authority", "ask permit_outstanding", "ask proposal_expired",
		"redeem 200", "redeem not_accepted", "redeem no_authority", "redeem permit_spent", "redeem permit_expired",
		"redeem proposal_expired", "withdraw 200", "withdraw already_decided", "repeat 200",
	} {
		if !seen[outcome] {
			t.Errorf("no run reached %q, so this seed proves too little", outcome)
		}
	}
}

func (m *machine) compare(t *rapid.T, step string, reply governtest.Response, want string) {
	t.Helper()
	if m.seen[step+" "+want] = true; verdict(reply) != want {
		t.Fatalf("%s: got %d %.300s, want %s", step, reply.Status, reply.Body, want)
	}
}

// recent favours the newest items, since the older ones are mostly done with.
func recent[T any](t *rapid.T, label string, items []T) T {
	if len(items) == 0 {
		t.Skip("there is no " + label)
	}
	return items[len(items)-1-rapid.IntRange(0, min(2, len(items)-1)).Draw(t, label)]
}

func (m *machine) grant(t *rapid.T) {
	if slices.ContainsFunc(m.grants, func(g *modelGrant) bool { return !g.revoked && g.max-g.used > 1 }) {
		t.Skip("there is authority to spare")
	}
	limit := rapid.IntRange(1, 3).Draw(t, "max_permits")
	m.grants = append(m.grants, &modelGrant{id: m.shop.grant(fmt.Sprintf(`"kinds":[%q],"max_permits":%d`, m.kind, limit)), max: limit})
}

func (m *machine) propose(t *rapid.T) {
	p := &modelProposal{id: m.shop.host.Propose(`"kind":"` + m.kind + `"`), facts: map[string]bool{}}
	if m.proposals = append(m.proposals, p); rapid.IntRange(0, 4).Draw(t, "undecided") < 4 {
		m.report(t, p, "accepted", "surface")
	}
}

func (m *machine) report(t *rapid.T, p *modelProposal, status, writer string) {
	body := fmt.Sprintf(`{"action_proposal_lifecycle":{"status":%q,"writer":%q,"idempotency_key":%q}}`, status, writer, rand.Text())
	m.sendKeyed(t, p, "lifecycle", body, p.report(status))
}

// sendKeyed makes a request that may be repeated at any later step, to no effect.
func (m *machine) sendKeyed(t *rapid.T, p *modelProposal, route, body, want string) {
	send := func() governtest.Response {
		return m.shop.Post(m.shop.host.Key, "/api/action-proposals/"+p.id+"/"+route, body)
	}
	m.compare(t, route, send(), want)
	m.repeats = append(m.repeats, func(t *rapid.T) {
		p.notice()
		m.compare(t, "repeat", send(), "200")
	})
}

func (m *machine) repeat(t *rapid.T) { recent(t, "request", m.repeats)(t) }

// disturb is all that can come between acceptance and execution.
func (m *machine) disturb(t *rapid.T) { m.disturbOne(t, recent(t, "proposal", m.proposals)) }

func (m *machine) disturbOne(t *rapid.T, p *modelProposal) {
	switch what := rapid.SampledFrom([]string{
		"revoke", "lapse", "expire", "rejected", "withdraw", "worker", "accepted", "expired", "executed",
	}).Draw(t, "what"); what {
	case "accepted", "rejected":
		m.report(t, p, what, "surface")
	case "expired", "executed":
		m.report(t, p, what, "host")
	case "withdraw":
		m.compare(t, what, m.shop.Post(m.shop.AgentKey, "/api/action-proposals/"+p.id+"/withdraw", ""), p.withdraw())
	case "revoke":
		grant := recent(t, "grant", m.grants)
		if permit := p.permitIn("issued"); permit != nil {
			grant = permit.grant
		}
		grant.revoked = true
		m.compare(t, what, m.shop.revoke(grant.id), "200")
	case "expire":
		p.pastExpiry = true
		m.shop.expire(p.id)
	case "lapse":
		for _, permit := range p.permits {
			permit.lapsed = true
		}
		m.shop.lapse(p.id)
	case "worker":
		for _, p := range m.proposals {
			p.notice()
		}
		_, err := m.shop.App.Ledger.AdvanceDue(t.Context(), 10_000)
		m.shop.Must(err)
	}
}

func (m *machine) ask(t *rapid.T) { m.askFor(t, recent(t, "proposal", m.proposals)) }

func (m *machine) askFor(t *rapid.T, p *modelProposal) (granted bool) {
	reply := m.shop.ask(p.id)
	permit, want := m.model.ask(p)
	if m.compare(t, "ask", reply, want); permit != nil {
		permit.issued = governtest.Decode[issued](reply)
	}
	return permit != nil
}

func (m *machine) redeem(t *rapid.T) {
	m.redeemOne(t, recent(t, "permit", recent(t, "proposal", m.proposals).permits))
}

func (m *machine) redeemOne(t *rapid.T, permit *modelPermit) {
	m.compare(t, "redeem", m.shop.redeem(permit.Credential), permit.redeem())
}

func (m *machine) receipt(t *rapid.T) {
	p := recent(t, "proposal", m.proposals)
	outcome := rapid.SampledFrom([]string{"failed", "failed", "succeeded"}).Draw(t, "outcome")
	if rapid.IntRange(0, 3).Draw(t, "without a permit") == 3 {
		m.sendKeyed(t, p, "receipts", receiptBody(outcome, ""), p.receipt(outcome, nil))
		return
	}
	permit := recent(t, "permit", p.permits)
	m.sendKeyed(t, p, "receipts", receiptBody(outcome, permit.ID), p.receipt(outcome, permit))
}

// checkRecords compares what is stored with the model, and holds it to what must be so whatever the model says.
func (m *machine) checkRecords(t *rapid.T) {
	counted := map[string]int{}
	for _, p := range m.proposals {
		trace := m.shop.Trace(p.id)
		if string(trace.Proposal.Status) != p.status() || len(trace.Permits) != len(p.permits) {
			t.Fatalf("a proposal is %s with %d permits, want %s with %d", trace.Proposal.Status, len(trace.Permits), p.status(), len(p.permits))
		}
		for i, permit := range trace.Permits {
			if want := p.permits[i]; permit.State != want.state || permit.GrantID != want.grant.id {
				t.Fatalf("a permit is %+v, want it %s from grant %s", permit, want.state, want.grant.id)
			}
			if permit.State != "void" {
				counted[permit.GrantID]++
			}
		}
		m.checkRedemptions(t, trace)
	}
	for _, grant := range m.grants {
		if used := m.shop.used(grant.id); used != counted[grant.id] || used > grant.max {
			t.Fatalf("a grant of %d counts %d permits, and gave %d", grant.max, used, counted[grant.id])
		}
	}
}

func (m *machine) checkRedemptions(t *rapid.T, trace client.Trace) {
	if slices.ContainsFunc(trace.Facts, func(e client.Event) bool { return e.Status == "executed" && (e.Writer != "host" || e.KeyID == "") }) {
		t.Fatalf("an executed fact is not the host's: %+v", trace.Facts)
	}
	previous := ""
	for _, permit := range trace.Permits {
		if permit.RedeemedAt.IsZero() {
			continue
		}
		// In SQL, since a trace's times are rounded to the millisecond.
		before := func(condition string, args ...any) int {
			return m.shop.Count(`SELECT count(*) FROM permits p JOIN events e USING (proposal_id)
				WHERE p.id = $1 AND e.recorded_at < p.redeemed_at AND `+condition, append([]any{permit.ID}, args...)...)
		}
		switch {
		case before(`e.status = 'accepted'`) == 0 || before(`e.status IN ('rejected', 'expired', 'executed')`) > 0:
			t.Fatalf("%+v was redeemed while the proposal was not accepted: %+v", permit, trace.Facts)
		case previous != "" && before(`e.outcome = 'failed' AND e.permit_id = $2`, previous) == 0:
			t.Fatalf("%+v was redeemed before a failed receipt for %s", permit, previous)
		case m.shop.Count(`SELECT count(*) FROM permits p JOIN grants g ON g.id = p.grant_id WHERE p.id = $1 AND g.revoked_at < p.redeemed_at`, permit.ID) > 0:
			t.Fatalf("%+v was redeemed after its grant was revoked", permit)
		}
		previous = permit.ID
	}
}
