package cli

import (
	"context"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/program/app"
	"github.com/tonetify/govern/internal/usecase/proposals"
)

type proposalsCommand struct {
	List      proposalsList      `cmd:"" help:"List proposals, newest first."`
	Show      proposalsShow      `cmd:"" help:"Show a proposal, and all that has happened to it."`
	Watch     proposalsWatch     `cmd:"" help:"Follow every fact and receipt, or one proposal."`
	Withdraw  proposalsWithdraw  `cmd:"" help:"Expire an undecided proposal now."`
	Redeliver proposalsRedeliver `cmd:"" help:"Send an undecided proposal again now."`
}

// proposalArg is the argument of every command that is about one proposal.
type proposalArg struct {
	ID string `arg:"" help:"The proposal's id."`
}

func (c proposalArg) open(s *session) (*app.App, govern.Key, uuid.UUID, error) {
	id, err := govern.ParseID("proposal; to find one by its key or host_ref, see `govern proposals list --help`", c.ID)
	if err != nil {
		return nil, govern.Key{}, id, err
	}
	a, operator, err := s.open()
	return a, operator, id, err
}

// change runs a use-case on the proposal, and prints the proposal as it left it, or done.
func (c proposalArg) change(s *session, done string,
	useCase func(*proposals.Service, context.Context, govern.Key, uuid.UUID) (*govern.Proposal, error),
) error {
	a, operator, id, err := c.open(s)
	if err != nil {
		return err
	}
	proposal, err := useCase(a.Proposals, s.ctx, operator, id)
	if err != nil {
		return err
	}
	rendered, err := s.render(operator, proposal)
	if err != nil {
		return err
	}
	return s.show(rendered, func() { s.say("The proposal %s %s", id, done) })
}

type proposalsWithdraw struct{ proposalArg }

func (proposalsWithdraw) Help() string {
	return "A host that has the proposal learns of this from the feed, or from the reply to its next callback.\n\n" +
		"Example:\n\n\tgovern proposals withdraw 01a2b7c4-5d10-7e3a-9c41-6f0d2b8e7a55"
}

func (c proposalsWithdraw) Run(s *session) error {
	return c.change(s, "is expired, and will not be sent.", (*proposals.Service).Withdraw)
}

type proposalsRedeliver struct{ proposalArg }

func (proposalsRedeliver) Help() string {
	return "For many at once, see `govern redeliver`.\n\nExample:\n\n\tgovern proposals redeliver 01a2b7c4-5d10-7e3a-9c41-6f0d2b8e7a55"
}

func (c proposalsRedeliver) Run(s *session) error {
	return c.change(s, "is due now, with a new retry window.", (*proposals.Service).Redeliver)
}
