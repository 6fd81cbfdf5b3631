package cli

import (
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/timeline"
)

type discrepanciesCommand struct {
	List    discrepanciesList    `cmd:"" help:"List the open discrepancies, newest first."`
	Resolve discrepanciesResolve `cmd:"" help:"Close a discrepancy with a note. It changes no fact."`
}

type discrepanciesList struct{ pageFlags }

func (discrepanciesList) Help() string { return "Example:\n\n\tgovern discrepancies list" }

func (c discrepanciesList) Run(s *session) error {
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	page, err := a.Proposals.Discrepancies(s.ctx, operator, c.paging())
	if err != nil {
		return err
	}
	return showPage(s, page, []string{"ID", "PROPOSAL", "OPENED", "KIND", "MEANING"}, "No open discrepancies.",
		func(d *govern.Discrepancy) []string {
			return []string{d.ID.String(), d.ProposalID.String(), ago(&d.OpenedAt), string(d.Kind), timeline.Meaning(d.Kind)}
		})
}

type discrepanciesResolve struct {
	ID   string `arg:"" help:"The discrepancy's id, from the list."`
	Note string `required:"" help:"What was found, and what was done about it." placeholder:"TEXT"`
}

func (discrepanciesResolve) Help() string {
	return "An open contradiction blocks its proposal's permits, so resolving one may let the host execute.\n\n" +
		"Example:\n\n\tgovern discrepancies resolve 01a2b7c4-5d10-7e3a-9c41-6f0d2b8e7a55 --note 'Refund reversed by hand'"
}

func (c discrepanciesResolve) Run(s *session) error {
	id, err := govern.ParseID("discrepancy", c.ID)
	if err != nil {
		return err
	}
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	d, err := a.Proposals.Resolve(s.ctx, operator, id, c.Note)
	if err != nil {
		return err
	}
	return s.show(d, func() {
		if d.Note != c.Note {
			s.say("It was closed already, at %s, so this note was not kept.", stamp(&d.ClosedAt))
			return
		}
		s.say("Resolved %s on the proposal %s.", d.Kind, d.ProposalID)
	})
}
