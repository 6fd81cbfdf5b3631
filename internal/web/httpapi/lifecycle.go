package httpapi

import (
	"cmp"
	"net/http"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/strictjson"
	"github.com/tonetify/govern/internal/usecase/proposals"
)

func reportFact(c *call) error {
	id, err := c.id("proposal")
	if err != nil {
		return err
	}
	fact, err := govern.ReadCallback(c.key, id, c.body, c.header(idempotencyHeader))
	if err != nil {
		return c.notFoundOr(id, err)
	}
	reported, err := c.Proposals.Report(c.ctx, c.key, id, fact)
	if err != nil {
		return err
	}
	return c.replyReported(http.StatusOK, reported)
}

func addReceipt(c *call) error {
	id, err := c.id("proposal")
	if err != nil {
		return err
	}
	receipt, err := govern.ReadReceipt(c.body, c.header(idempotencyHeader))
	if err != nil {
		return c.notFoundOr(id, cmp.Or(c.key.MayExecute(), err))
	}
	reported, err := c.Proposals.AddReceipt(c.ctx, c.key, id, receipt)
	if err != nil {
		return c.notFoundOrWriter(id, err)
	}
	return c.replyReported(http.StatusCreated, reported)
}

// notFoundOr returns "not found" if the proposal does not exist for this key, and otherwise
// the refusal. The wrong id is reported first, since correcting the body would not help.
func (c *call) notFoundOr(id uuid.UUID, refusal error) error {
	if _, err := c.Proposals.Get(c.ctx, c.key, id); govern.CodeOf(err) == govern.CodeNotFound {
		return err
	}
	return refusal
}

// notFoundOrWriter applies notFoundOr to a refusal for a writer that the key
// lacks, and returns any other error unchanged.
func (c *call) notFoundOrWriter(id uuid.UUID, err error) error {
	if govern.CodeOf(err) == govern.CodeWriterNotAllowed {
		return c.notFoundOr(id, err)
	}
	return err
}

func (c *call) replyReported(status int, reported proposals.Reported) error {
	event := &reported.Event
	if reported.Replayed {
		c.markReplayed()
		status = http.StatusOK
	}
	proposal, proposalErr := c.render(reported.Proposal)
	encoded, eventErr := strictjson.Marshal(event)
	if err := cmp.Or(proposalErr, eventErr); err != nil {
		return err
	}
	return c.replyJSON(status, strictjson.Object{{Name: "proposal", Value: proposal}, {Name: string(event.Type), Value: encoded}}.JSON())
}

func readFeed(c *call) error {
	q := c.query()
	paging, wait := q.paging(), q.wait()
	if err := q.done(); err != nil {
		return err
	}
	page, err := c.Proposals.Feed(c.ctx, c.key, paging, wait)
	if err := c.afterWait(wait, err); err != nil {
		return err
	}
	return c.reply(http.StatusOK, page)
}

func listDiscrepancies(c *call) error { return replyPage(c, c.Proposals.Discrepancies) }

func resolveDiscrepancy(c *call) error {
	id, err := c.id("discrepancy")
	if err != nil {
		return err
	}
	var request struct {
		Note string `json:"note"`
	}
	if err := govern.Decode(c.body, &request); err != nil {
		return err
	}
	resolved, err := c.Proposals.Resolve(c.ctx, c.key, id, request.Note)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, resolved)
}
