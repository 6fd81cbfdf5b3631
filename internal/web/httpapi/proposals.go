package httpapi

import (
	"bytes"
	"context"
	"net/http"
	"slices"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/strictjson"
)

const idempotencyHeader = "Idempotency-Key"

func createProposal(c *call) error {
	request, err := govern.ReadProposal(c.key, c.body, c.header(idempotencyHeader))
	if err != nil {
		return err
	}
	proposal, replayed, err := c.Proposals.Create(c.ctx, c.key, request)
	if err != nil {
		return err
	}
	if replayed {
		c.markReplayed()
		c.memory.Release() // the stored content takes the request's place
		return c.replyProposal(http.StatusOK, proposal)
	}
	c.echo.Response().Header().Set("Location", "/api/action-proposals/"+proposal.ID.String())
	return c.replyProposal(http.StatusCreated, proposal)
}

func getProposal(c *call) error {
	id, err := c.id("proposal")
	if err != nil {
		return err
	}
	q := c.query()
	wait, while := q.wait(), q.statuses("while", "proposed,delivered")
	if err := q.done(); err != nil {
		return err
	}
	proposal, err := c.Proposals.Await(c.ctx, c.key, id, wait, while)
	if err := c.afterWait(wait, err); err != nil {
		return err
	}
	defer c.startDeadline()()
	return c.replyProposal(http.StatusOK, proposal)
}

func getTrace(c *call) error {
	id, err := c.id("proposal")
	if err != nil {
		return err
	}
	trace, err := c.Proposals.Trace(c.ctx, c.key, id)
	if err != nil {
		return err
	}
	body, err := trace.JSON(c.key.Role)
	if err != nil {
		return err
	}
	return c.replyJSON(http.StatusOK, body)
}

func listProposals(c *call) error {
	q := c.query()
	filter := govern.Filter{
		Status: govern.Status(q.filter("status")), Kind: q.filter("kind"),
		Profile: q.filter("bot_profile_id"), Host: q.filter("host"), HostTenant: q.filter("host_tenant"),
		HostRef: q.filter("host_ref"), IdempotencyKey: q.filter("idempotency_key"),
		CreatedAfter: q.time("created_after"), CreatedBefore: q.time("created_before"),
	}
	paging := q.paging()
	if err := q.done(); err != nil {
		return err
	}
	page, err := c.Proposals.List(c.ctx, c.key, filter, paging)
	if err != nil {
		return err
	}
	size := 0
	for _, listing := range page.Data {
		size += listing.Size
	}
	if err := c.reserveMemory(size, size, memoryTimeout); err != nil {
		return err
	}
	items := make([][]byte, len(page.Data))
	for i := range page.Data {
		if items[i], err = c.render(&page.Data[i].Proposal); err != nil {
			return err
		}
	}
	cursor, err := strictjson.Marshal(page.NextCursor)
	if err != nil {
		return err
	}
	data := slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]"))
	return c.replyJSON(http.StatusOK, strictjson.Object{{Name: "data", Value: data}, {Name: "next_cursor", Value: cursor}}.JSON())
}

func withdraw(c *call) error { return c.actOnProposal(c.Proposals.Withdraw) }

func redeliver(c *call) error { return c.actOnProposal(c.Proposals.Redeliver) }

func (c *call) actOnProposal(act func(context.Context, govern.Key, uuid.UUID) (*govern.Proposal, error)) error {
	id, err := c.id("proposal")
	if err != nil {
		return err
	}
	proposal, err := act(c.ctx, c.key, id)
	if err != nil {
		return err
	}
	return c.replyProposal(http.StatusOK, proposal)
}
