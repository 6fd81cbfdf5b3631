package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/strictjson"
)

type grantCommand struct {
	Create grantCreate `cmd:"" help:"Let a host take permits for some kinds of action, and print the grant's id."`
	List   grantList   `cmd:"" help:"List the grants, with what is left of them."`
	Revoke grantRevoke `cmd:"" help:"End a grant. Its unredeemed permits die with it."`
}

type grantCreate struct {
	Host       string         `required:"" help:"The host that may execute." placeholder:"NAME"`
	Kinds      []string       `required:"" help:"The kinds of proposal that it covers." placeholder:"KIND"`
	Profile    *strictjson.ID `help:"Cover only this profile's proposals."`
	Tenant     *strictjson.ID `help:"Cover only this host tenant's proposals." aliases:"host-tenant"`
	MaxPermits *int64         `help:"The most permits that it gives." placeholder:"N"`
	ExpiresAt  *string        `xor:"expiry" help:"When it ends, in RFC 3339." placeholder:"TIME"`
	ExpiresIn  *time.Duration `xor:"expiry" help:"How long it lasts." placeholder:"720h"`
}

func (grantCreate) Help() string {
	return "Example:\n\n\tgovern grant create --host example_host --kinds refund_order --max-permits 100 --expires-in 720h"
}

func (c grantCreate) Run(s *session) error {
	request := govern.GrantRequest{Host: c.Host, Kinds: c.Kinds, Profile: c.Profile, HostTenant: c.Tenant, MaxPermits: c.MaxPermits}
	if c.ExpiresAt != nil {
		request.ExpiresAt = strictjson.Quote(*c.ExpiresAt)
	}
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	if c.ExpiresIn != nil {
		request.ExpiresAt = strictjson.Quote(a.DB.Clock.Now().Add(*c.ExpiresIn).Format(time.RFC3339Nano))
	}
	grant, err := a.Permits.CreateGrant(s.ctx, operator, request)
	if err != nil {
		return err
	}
	return s.show(grant, func() { s.say("%s", grant.ID) })
}

type grantList struct{ pageFlags }

func (grantList) Help() string { return "Example:\n\n\tgovern grant list" }

func (c grantList) Run(s *session) error {
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	page, err := a.Permits.Grants(s.ctx, operator, c.paging())
	if err != nil {
		return err
	}
	return showPage(s, page, []string{"ID", "HOST", "KINDS", "PROFILE", "TENANT", "USED", "LEFT", "EXPIRES", "STATE"},
		"No grants. Make one with `govern grant create`.", grantRow)
}

func grantRow(g *govern.Grant) []string {
	left := "no limit"
	if g.Left != nil {
		left = fmt.Sprintf("%d of %d", *g.Left, *g.MaxPermits)
	}
	return []string{
		g.ID.String(), g.Host, strings.Join(g.Kinds, ","), *cmp.Or(g.Profile, new("any")), *cmp.Or(g.HostTenant, new("any")),
		fmt.Sprint(g.Used), left, stamp(g.ExpiresAt), g.State(time.Now()),
	}
}

type grantRevoke struct {
	ID string `arg:"" help:"The grant's id."`
}

func (grantRevoke) Help() string {
	return "Example:\n\n\tgovern grant revoke 01a2b7c4-5d10-7e3a-9c41-6f0d2b8e7a55"
}

func (c grantRevoke) Run(s *session) error {
	id, err := govern.ParseID("grant", c.ID)
	if err != nil {
		return err
	}
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	grant, err := a.Permits.RevokeGrant(s.ctx, operator, id)
	if err != nil {
		return err
	}
	return s.show(grant, func() { s.say("Revoked the grant %s.", grant.ID) })
}
