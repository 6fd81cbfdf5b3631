package govern

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

// ExpiryWriter says who may expire a proposal.
type ExpiryWriter string

// The expiry policies.
const (
	ExpiryByEither   ExpiryWriter = "either"
	ExpiryByTonetify ExpiryWriter = "tonetify"
	ExpiryByHost     ExpiryWriter = "host"
)

// Policy is what a profile asks of its proposals.
type Policy struct {
	ExpiryWriter      ExpiryWriter `json:"expiry_writer"`
	ExpiresIn         float64      `json:"expires_in"` // seconds
	RequireHostTenant bool         `json:"require_host_tenant"`
	Kinds             *[]string    `json:"kinds"` // nil allows all
}

func readPolicy(data []byte) (Policy, error) {
	const path = "bot_profile.proposal_policy"
	var sent struct {
		ExpiryWriter      *ExpiryWriter `json:"expiry_writer"`
		ExpiresIn         *float64      `json:"expires_in"`
		RequireHostTenant bool          `json:"require_host_tenant"`
		Kinds             *[]string     `json:"kinds"`
	}
	if strictjson.Present(data) {
		if err := decode(data, path, &sent, closed); err != nil {
			return Policy{}, err
		}
	}
	policy := Policy{
		ExpiryWriter:      *cmp.Or(sent.ExpiryWriter, new(ExpiryByEither)),
		ExpiresIn:         *cmp.Or(sent.ExpiresIn, new((7 * 24 * time.Hour).Seconds())),
		RequireHostTenant: sent.RequireHostTenant,
		Kinds:             sent.Kinds,
	}
	_, err := lifetime(path+".expires_in", policy.ExpiresIn)
	if policy.Kinds != nil {
		err = cmp.Or(err, checkNames(path+".kinds", *policy.Kinds))
	}
	return policy, cmp.Or(err, checkWord(CodeInvalidRequest, path+".expiry_writer", policy.ExpiryWriter,
		[]ExpiryWriter{ExpiryByEither, ExpiryByTonetify, ExpiryByHost}))
}

// Host is an application that reviews and executes.
type Host struct {
	ID               int64    `json:"-"`
	WorkspaceID      int64    `json:"-"`
	Name             string   `json:"name"`
	Version          int64    `json:"-"` // rises with any change to the host, its profiles or their bindings
	RequirePermits   bool     `json:"require_permits"`
	PermitExceptions []string `json:"permit_exceptions"` // kinds that need no permit
}

// Profile is what creating a proposal needs to know of a BotProfile.
type Profile struct {
	ID      int64
	Name    string // bot_profile.id
	Host    Host
	Policy  Policy
	HasSink bool
}

// Scope returns the profile's place.
func (p Profile) Scope() Scope {
	return Scope{WorkspaceID: p.Host.WorkspaceID, HostID: p.Host.ID, ProfileID: p.ID}
}

// Draft is a proposal that is ready to store, with its proposed fact as the
// change. It may be stored only while its HostVersion is current.
type Draft struct {
	Record
	Title       string // one short line, for lists
	AskedExpiry string
}

// Admit applies the profile's policy, and renders the proposal. Its creation
// time is the one in its id, so that a range of times is a range of ids.
func (p Profile) Admit(r *ProposalRequest, key Key, id uuid.UUID, retryWindow time.Duration) (*Draft, error) {
	now := IDTime(id)
	expiresAt, err := r.expiry(p.Policy, now)
	switch {
	case !p.HasSink:
		return nil, FieldErrorf(CodeSinkNotConfigured, "bot_profile_id",
			"names a profile with no sink; import a registration whose %s capability has a url", SinkBinding)
	case p.Policy.Kinds != nil && !slices.Contains(*p.Policy.Kinds, r.Kind):
		return nil, checkWord(CodeInvalidRequest, "kind", r.Kind, *p.Policy.Kinds)
	case p.Policy.RequireHostTenant && r.RuntimeContext.HostTenant == "":
		return nil, Invalid(tenantField, "is required by this profile")
	case err != nil:
		return nil, err
	}
	message := Message{
		ID: id, IdempotencyKey: r.IdempotencyKey, Host: p.Host.Name, Substance: r.Substance,
		PermitRequired: p.Host.RequirePermits && !slices.Contains(p.Host.PermitExceptions, r.Kind),
		CreatedAt:      now, ExpiresAt: expiresAt,
	}
	d := &Draft{Title: oneLine(strictjson.Clip(r.Title, 120)), AskedExpiry: r.askedExpiry()}
	d.HostVersion = p.Host.Version
	d.Content = Content{Body: message.Render(), Metadata: r.Metadata}
	d.Header = Header{
		ID: id, Scope: p.Scope().For(r.RuntimeContext.HostTenant), Kind: r.Kind, IdempotencyKey: r.IdempotencyKey, CreatedBy: KeyName{key.ID, key.Name},
		ExpiryWriter: p.Policy.ExpiryWriter, PermitRequired: message.PermitRequired,
		Size: len(d.Body) + len(d.Metadata), CreatedAt: now, ExpiresAt: expiresAt,
	}
	d.addFact(Event{Status: StatusProposed, Writer: WriterTonetify, KeyID: OrNil(key.ID)}, now)
	d.startDelivery(retryWindow, now)
	d.settle(now)
	return d, nil
}

// IDTime returns the millisecond in which an id from NewID was made.
func IDTime(id uuid.UUID) time.Time { return time.Unix(id.Time().UnixTime()).UTC() }

func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
