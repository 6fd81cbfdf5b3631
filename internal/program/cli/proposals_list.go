package cli

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tonetify/govern/internal/govern"
)

type proposalsList struct {
	Status         filterText `help:"proposed, failed, delivered, accepted, expired, rejected or executed." placeholder:"STATUS"`
	Kind           filterText `help:"The kind of action." placeholder:"KIND"`
	Profile        filterText `help:"The profile's id." aliases:"bot-profile-id" placeholder:"NAME"`
	Host           filterText `help:"The host's name." placeholder:"NAME"`
	Tenant         filterText `help:"The host tenant." aliases:"host-tenant" placeholder:"NAME"`
	HostRef        filterText `help:"The host's own reference." placeholder:"REF"`
	IdempotencyKey filterText `help:"The agent's idempotency key." placeholder:"KEY"`
	CreatedAfter   timeFlag   `help:"A time in RFC 3339, or how long ago." placeholder:"TIME" aliases:"since"`
	CreatedBefore  timeFlag   `help:"Likewise." placeholder:"TIME"`
	pageFlags
}

func (proposalsList) Help() string {
	return "Examples:\n\n\tgovern proposals list --host example_host --status failed --created-after 24h\n" +
		"\tgovern proposals list --host-ref 4821 --json"
}

func (c proposalsList) Run(s *session) error {
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	page, err := a.Proposals.List(s.ctx, operator, govern.Filter{
		Status: govern.Status(c.Status), Kind: string(c.Kind), Profile: string(c.Profile), Host: string(c.Host),
		HostTenant: string(c.Tenant), HostRef: string(c.HostRef), IdempotencyKey: string(c.IdempotencyKey),
		CreatedAfter: time.Time(c.CreatedAfter), CreatedBefore: time.Time(c.CreatedBefore),
	}, c.paging())
	if err != nil {
		return err
	}
	if !s.json {
		return showPage(s, page, []string{"ID", "CREATED", "STATUS", "DELIVERY", "HOST", "TENANT", "KIND", "TITLE"}, "No proposals match.", listingRow)
	}
	rendered := govern.Page[jsontext.Value]{Data: make([]jsontext.Value, len(page.Data)), NextCursor: page.NextCursor}
	for i := range page.Data {
		if rendered.Data[i], err = s.render(operator, &page.Data[i].Proposal); err != nil {
			return err
		}
	}
	return s.printJSON(rendered, indented)
}

func listingRow(l govern.Listing) []string {
	status := string(l.Status)
	if len(l.OpenDiscrepancies) > 0 {
		status += " (discrepancy)"
	}
	delivery := string(l.Delivery.State)
	if l.Delivery.Attempts > 1 {
		delivery += fmt.Sprintf(" (%d attempts)", l.Delivery.Attempts)
	}
	return []string{l.ID.String(), stamp(&l.CreatedAt), status, delivery, l.Host, l.HostTenant, l.Kind, l.Title}
}

// render returns a proposal in the API's shape.
func (s *session) render(operator govern.Key, p *govern.Proposal) (jsontext.Value, error) {
	if err := s.app.Proposals.LoadContent(s.ctx, operator, p); err != nil {
		return nil, err
	}
	return p.JSON(operator.Role)
}
