package govern

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

// Grant is an admin's standing authority for a host to execute some kinds of action.
type Grant struct {
	ID         uuid.UUID  `json:"id"`
	Reach      Scope      `json:"-"`
	Host       string     `json:"host"`
	Kinds      []string   `json:"kinds"`
	Profile    *string    `json:"bot_profile_id"`
	HostTenant *string    `json:"host_tenant"`
	MaxPermits *int64     `json:"max_permits"`
	Used       int64      `json:"permits_used"` // issued and not returned
	Left       *int64     `json:"permits_left"` // nil if there is no limit
	ExpiresAt  *time.Time `json:"expires_at"`
	RevokedAt  *time.Time `json:"revoked_at"`
	CreatedAt  time.Time  `json:"created_at"`
	Changed    bool       `json:"-"` // Used must be stored
	Busy       bool       `json:"-"` // another transaction holds it, so nothing may be decided by it
}

// Live reports whether the grant is neither revoked nor expired.
func (g *Grant) Live(now time.Time) bool {
	return g.RevokedAt == nil && (g.ExpiresAt == nil || now.Before(*g.ExpiresAt))
}

// State says in a word whether the grant can give a permit, and if not, why.
func (g *Grant) State(now time.Time) string {
	switch {
	case g.RevokedAt != nil:
		return "revoked"
	case !g.Live(now):
		return "expired"
	case g.spent():
		return "spent"
	}
	return "live"
}

func (g *Grant) covers(p *Header, now time.Time) bool {
	return g.Live(now) && g.Reach.Covers(p.Scope) && slices.Contains(g.Kinds, p.Kind) &&
		(g.HostTenant == nil || *g.HostTenant == p.HostTenant)
}

func (g *Grant) spent() bool { return g.Left != nil && *g.Left <= 0 }

func (g *Grant) use(permits int64) {
	g.Used += permits
	if g.Left != nil {
		*g.Left -= permits
	}
	g.Changed = true
}

// GrantRequest describes a grant to create. Nil means no restriction.
type GrantRequest struct {
	Host       string         `json:"host"`
	Kinds      []string       `json:"kinds"`
	Profile    *strictjson.ID `json:"bot_profile_id"`
	HostTenant *strictjson.ID `json:"host_tenant"`
	MaxPermits *int64         `json:"max_permits"`
	ExpiresAt  jsontext.Value `json:"expires_at"`
}

// Grant checks the request and returns the grant, which still lacks its Reach.
func (r GrantRequest) Grant(now time.Time) (*Grant, error) {
	profile, profileErr := givenName("bot_profile_id", r.Profile)
	tenant, tenantErr := givenName("host_tenant", r.HostTenant)
	expiresAt, timeErr := optionalTime("expires_at", r.ExpiresAt)
	switch err := cmp.Or(CheckName("host", r.Host), checkNames("kinds", r.Kinds), profileErr, tenantErr, timeErr); {
	case err != nil:
		return nil, err
	case r.MaxPermits != nil && *r.MaxPermits < 1:
		return nil, Invalid("max_permits", "must be 1 or more; leave it out for no limit")
	case expiresAt != nil && !expiresAt.After(now):
		return nil, Invalid("expires_at", "is in the past")
	}
	return &Grant{
		ID: NewID(), Host: r.Host, Kinds: r.Kinds, Profile: OrNil(profile), HostTenant: OrNil(tenant),
		MaxPermits: r.MaxPermits, Left: r.MaxPermits, ExpiresAt: expiresAt, CreatedAt: now,
	}, nil
}
