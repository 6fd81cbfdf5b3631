package console

import (
	"context"
	"strings"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
)

// These are all the changes to proposals that the console can make. Accepting is not among them: deciding is the host's.

func redeliver(v *visit) error { return v.changeProposal(v.Proposals.Redeliver, "redelivered") }

func withdraw(v *visit) error { return v.changeProposal(v.Proposals.Withdraw, "withdrawn") }

func (v *visit) changeProposal(change func(context.Context, govern.Key, uuid.UUID) (*govern.Proposal, error), notice string) error {
	id, err := govern.ParseID("proposal", v.r.PathValue("id"))
	if err != nil {
		return err
	}
	if _, err := change(v.ctx, v.key, id); err != nil {
		return err
	}
	v.done(notice, proposalPath(id))
	return nil
}

func resolve(v *visit) error {
	id, err := govern.ParseID("discrepancy", v.r.PathValue("id"))
	if err != nil {
		return err
	}
	note := strings.TrimSpace(v.r.PostForm.Get("note"))
	resolved, err := v.Proposals.Resolve(v.ctx, v.key, id, note)
	if err != nil {
		return err
	}
	if resolved.Note == note {
		v.done("resolved", v.back())
	} else {
		v.done("closed-already", v.back())
	}
	return nil
}
