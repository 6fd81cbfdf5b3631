package httpapi

import (
	"cmp"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/usecase/permits"
)

func issuePermit(c *call) error {
	id, err := c.id("proposal")
	if err != nil {
		return err
	}
	issued, err := c.Permits.Issue(c.ctx, c.key, id)
	if err != nil {
		return c.notFoundOrWriter(id, err)
	}
	return c.reply(http.StatusCreated, issued)
}

// redemption tells the executor exactly what was approved.
type redemption struct {
	PermitID   uuid.UUID `json:"permit_id"`
	ProposalID uuid.UUID `json:"proposal_id"`
	Action     action    `json:"action"`
}

type action struct {
	Kind        string         `json:"kind"`
	Payload     jsontext.Value `json:"payload"`
	HostContext jsontext.Value `json:"host_context"`
}

func redeemPermit(c *call) error {
	var request struct {
		Credential permits.Credential `json:"credential"`
	}
	if err := govern.Decode(c.body, &request); err != nil {
		return cmp.Or(c.key.MayExecute(), err)
	}
	// Before the permit is spent, since a redemption cannot be repeated.
	size := request.Credential.Size()
	if err := c.reserveMemory(size, size, memoryTimeout); err != nil {
		return err
	}
	permit, proposal, err := c.Permits.Redeem(c.ctx, c.key, request.Credential)
	if err != nil {
		return err
	}
	approved, err := proposal.Message()
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, redemption{permit.ID, proposal.ID, action{approved.Kind, approved.Payload, approved.RuntimeContext.HostContext}})
}

func createGrant(c *call) error {
	var request govern.GrantRequest
	if err := govern.Decode(c.body, &request); err != nil {
		return err
	}
	grant, err := c.Permits.CreateGrant(c.ctx, c.key, request)
	if err != nil {
		return err
	}
	return c.reply(http.StatusCreated, grant)
}

func listGrants(c *call) error { return replyPage(c, c.Permits.Grants) }

func revokeGrant(c *call) error { return actOn(c, "grant", c.Permits.RevokeGrant) }
