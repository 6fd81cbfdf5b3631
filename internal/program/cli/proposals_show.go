package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/strictjson"
	"github.com/tonetify/govern/internal/govern/timeline"
)

type proposalsShow struct{ proposalArg }

func (proposalsShow) Help() string {
	return "Long values are cut short; --json prints the whole trace.\n\nExample:\n\n\tgovern proposals show 01a2b7c4-5d10-7e3a-9c41-6f0d2b8e7a55"
}

func (c proposalsShow) Run(s *session) error {
	a, operator, id, err := c.open(s)
	if err != nil {
		return err
	}
	trace, err := a.Proposals.Trace(s.ctx, operator, id)
	if err != nil {
		return err
	}
	if s.json {
		rendered, err := trace.JSON(operator.Role)
		if err != nil {
			return err
		}
		return s.printJSON(rendered, indented)
	}
	if err := s.showProposal(&trace.Proposal); err != nil {
		return err
	}
	s.timeline(timeline.Of(trace))
	return nil
}

// showProposal prints what a proposal asks for and where it stands, above its timeline.
func (s *session) showProposal(p *govern.Proposal) error {
	message, err := p.Message()
	if err != nil {
		return err
	}
	var display struct {
		Title string `json:"title"`
	}
	if err := json.Unmarshal(message.Display, &display); err != nil {
		return err
	}
	if err := message.Payload.Compact(); err != nil {
		return err
	}
	var permit string
	if p.PermitRequired {
		permit = "required"
	}
	for _, field := range [][2]string{
		{"Title", cmp.Or(display.Title, govern.PrunedTitle)},
		{"Id", p.ID.String()},
		{"Status", string(p.Status)},
		{"Discrepancies", strings.Join(govern.Recast[string](p.OpenDiscrepancies), ", ")},
		{"Delivery", describeDelivery(p.Delivery)},
		{"Kind", p.Kind},
		{"Host", message.Host},
		{"Profile", message.Profile},
		{"Host tenant", p.HostTenant},
		{"Host ref", p.HostRef},
		{"Key", p.IdempotencyKey},
		{"Created by", p.CreatedBy.String()},
		{"Permit", permit},
		{"Expires", stamp(&p.ExpiresAt)},
		{"Payload", string(message.Payload)},
	} {
		if field[1] != "" {
			s.say("%-14s %s", field[0], strictjson.Clip(field[1], maxDetailLength))
		}
	}
	s.say("")
	return nil
}

func describeDelivery(d govern.Delivery) string {
	text := fmt.Sprintf("%s, after %s", d.State, count(d.Attempts, "attempt"))
	if d.Active() {
		text += fmt.Sprintf("; next at %s, until %s", stamp(&d.NextAttemptAt), stamp(&d.GiveUpAt))
	}
	return text
}
