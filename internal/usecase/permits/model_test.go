package permits_test

import (
	"slices"
)

// The model is the rules of the chain with no database, no locks and no code
// of Govern's. Each method returns the verdict that the API must give.
type model struct {
	grants    []*modelGrant
	proposals []*modelProposal
}

type modelGrant struct {
	id        string
	max, used int
	revoked   bool
}

type modelProposal struct {
	id         string
	facts      map[string]bool
	pastExpiry bool
	permits    []*modelPermit
}

type modelPermit struct {
	issued
	proposal *modelProposal
	grant    *modelGrant
	state    string
	lapsed   bool
}

func (p *modelProposal) status() string {
	for _, status := range []string{"executed", "rejected", "expired", "accepted"} {
		if p.facts[status] {
			return status
		}
	}
	return "proposed"
}

func (p *modelProposal) permitIn(state string) *modelPermit {
	if i := slices.IndexFunc(p.permits, func(permit *modelPermit) bool { return permit.state == state }); i >= 0 {
		return p.permits[i]
	}
	return nil
}

// notice applies the deadlines that have passed, as a worker or any request for the proposal does.
func (p *modelProposal) notice() {
	if p.pastExpiry && p.status() == "proposed" {
		p.facts["expired"] = true
	}
	if permit := p.permitIn("issued"); permit != nil && permit.lapsed {
		permit.void()
	}
}

func (p *modelProposal) report(status string) string {
	p.notice()
	p.facts[status] = true
	return "200"
}

func (p *modelProposal) withdraw() string {
	if p.notice(); p.status() != "proposed" && p.status() != "expired" {
		return "already_decided"
	}
	return p.report("expired")
}

func (p *modelProposal) obstacle() string {
	switch p.notice(); {
	case p.status() != "accepted":
		return "not_accepted"
	case p.pastExpiry:
		return "proposal_expired"
	}
	return ""
}

func (m *model) ask(p *modelProposal) (*modelPermit, string) {
	if obstacle := p.obstacle(); obstacle != "" {
		return nil, obstacle
	}
	if p.permitIn("redeemed") != nil {
		return nil, "permit_outstanding"
	}
	replaced := p.permitIn("issued")
	for _, grant := range m.grants {
		if grant.revoked || grant.used == grant.max && (replaced == nil || replaced.grant != grant) {
			continue
		}
		if replaced != nil {
			replaced.void()
		}
		grant.used++
		permit := &modelPermit{proposal: p, grant: grant, state: "issued"}
		p.permits = append(p.permits, permit)
		return permit, "201"
	}
	return nil, "no_authority"
}

func (permit *modelPermit) void() {
	permit.state = "void"
	permit.grant.used--
}

func (permit *modelPermit) redeem() string {
	switch obstacle := permit.proposal.obstacle(); {
	case permit.state != "issued" && permit.state != "void":
		return "permit_spent"
	case obstacle != "":
		return obstacle
	case permit.state == "void":
		return "permit_expired"
	case permit.grant.revoked:
		return "no_authority"
	}
	permit.state = "redeemed"
	return "200"
}

func (p *modelProposal) receipt(outcome string, permit *modelPermit) string {
	switch p.notice(); {
	case permit == nil:
	case permit.state == "issued":
		permit.void()
	case permit.state == "redeemed":
		permit.state = outcome
	}
	p.facts["executed"] = p.facts["executed"] || outcome == "succeeded"
	return "201"
}
