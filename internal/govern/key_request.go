package govern

import (
	"cmp"
	"net/mail"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

const maxKeyLifetime = 100 * MaxLifetime

// KeyRequest describes a key to create. A zero field is no restriction.
type KeyRequest struct {
	Role                      Role
	Name, Email               string
	Host, Profile, HostTenant string
	Writers                   []Writer
	Tools                     []string
	ExpiresIn                 time.Duration
}

// SentKeyRequest is a KeyRequest as it is written, where a field that is left out differs from one that is empty.
type SentKeyRequest struct {
	Role                      Role
	Name, Email               string
	Host, Profile, HostTenant *string
	Writers                   []Writer
	Tools                     []string
	ExpiresIn                 *time.Duration
}

// Request refuses an empty restriction: an unset variable must not turn a narrow key into a wide one.
func (sent SentKeyRequest) Request() (KeyRequest, error) {
	r := KeyRequest{Role: sent.Role, Name: sent.Name, Email: sent.Email, Writers: sent.Writers, Tools: sent.Tools}
	var errs [5]error
	r.Host, errs[0] = givenName("host", sent.Host)
	r.Profile, errs[1] = givenName("profile", sent.Profile)
	r.HostTenant, errs[2] = givenName("tenant", sent.HostTenant)
	if sent.Writers != nil && len(sent.Writers) == 0 {
		errs[3] = Invalid("writers", "must not be empty")
	}
	if sent.ExpiresIn != nil {
		if r.ExpiresIn = *sent.ExpiresIn; r.ExpiresIn == 0 {
			errs[4] = errKeyLifetime()
		}
	}
	return r, cmp.Or(errs[:]...)
}

// ReadKeyRequest reads the body of a request for a key. Its fields are named as the CLI's flags
// are, or as the rest of the API names the same things.
func ReadKeyRequest(body []byte) (KeyRequest, error) {
	var sent struct {
		Role         Role           `json:"role"`
		Name         string         `json:"name"`
		Email        string         `json:"email"`
		Host         *string        `json:"host"`
		Profile      *strictjson.ID `json:"profile"`
		BotProfileID *strictjson.ID `json:"bot_profile_id"`
		Tenant       *strictjson.ID `json:"tenant"`
		HostTenant   *strictjson.ID `json:"host_tenant"`
		Writers      []Writer       `json:"writers"`
		Tools        []string       `json:"tools"`
		ExpiresIn    jsontext.Value `json:"expires_in"`
	}
	if err := Decode(body, &sent); err != nil {
		return KeyRequest{}, err
	}
	expiresIn, err := ReadDuration("expires_in", sent.ExpiresIn)
	switch err = cmp.Or(err, refuseNullRestriction(body)); {
	case err != nil:
		return KeyRequest{}, err
	case sent.Profile != nil && sent.BotProfileID != nil:
		return KeyRequest{}, Invalid("profile", "is another name for bot_profile_id; send one")
	case sent.Tenant != nil && sent.HostTenant != nil:
		return KeyRequest{}, Invalid("tenant", "is another name for host_tenant; send one")
	}
	return SentKeyRequest{
		Role: sent.Role, Name: sent.Name, Email: sent.Email, Host: sent.Host, Writers: sent.Writers, Tools: sent.Tools, ExpiresIn: expiresIn,
		Profile: (*string)(cmp.Or(sent.Profile, sent.BotProfileID)), HostTenant: (*string)(cmp.Or(sent.Tenant, sent.HostTenant)),
	}.Request()
}

// refuseNullRestriction is the exception to null meaning absent: it is what most languages send for an unset variable.
func refuseNullRestriction(body []byte) error {
	var members strictjson.Object
	err := Decode(body, &members)
	for _, field := range []string{"host", "profile", "bot_profile_id", "tenant", "host_tenant", "writers"} {
		if members.Get(field).Kind() == jsontext.KindNull {
			return Invalid(field, "must not be null; leave it out for a key without that restriction")
		}
	}
	return err
}

// ReadDuration reads a number of seconds, or a duration with its unit. It is nil if there is none.
func ReadDuration(field string, value jsontext.Value) (*time.Duration, error) {
	if !strictjson.Present(value) {
		return nil, nil
	}
	text := strictjson.Text(value)
	if seconds, err := strconv.ParseFloat(text, 64); err == nil {
		text = strconv.FormatFloat(seconds, 'f', -1, 64) + "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return nil, Invalid(field, `must be a number of seconds, or a duration such as "24h"`)
	}
	return &d, nil
}

// Check refuses options that do not suit the role.
func (r KeyRequest) Check() error {
	if err := checkWord(CodeInvalidRequest, "role", r.Role, Roles); err != nil {
		return err
	}
	isOneOf := func(roles ...Role) bool { return slices.Contains(roles, r.Role) }
	switch {
	case len(r.Tools) > 0 && !isOneOf(RoleAgent):
		return Invalid("role", "must be agent for a key with tools")
	case len(r.Writers) > 0 && !isOneOf(RoleHost):
		return Invalid("role", "must be host for a key with writers")
	case r.Host != "" && !isOneOf(RoleHost, RoleViewer):
		return Invalid("role", "must be host or viewer for a key with a host")
	case r.Profile != "" && !isOneOf(RoleAgent, RoleHost):
		return Invalid("role", "must be agent or host for a key with a profile")
	case r.HostTenant != "" && isOneOf(RoleAdmin):
		return Invalid("role", "cannot be admin for a key with a tenant; an admin has the whole workspace")
	case r.Host == "" && isOneOf(RoleHost):
		return Invalid("host", "is required for a host key")
	case slices.Contains(r.Tools, SinkBinding):
		return Invalid("tools", "cannot name %s: the sink is not a tool", SinkBinding)
	case r.ExpiresIn < 0 || r.ExpiresIn > maxKeyLifetime:
		return errKeyLifetime()
	}
	err := cmp.Or(CheckOptionalName("name", r.Name), CheckOptionalName("tenant", r.HostTenant), checkEmail(r.Email))
	for _, writer := range r.Writers {
		err = cmp.Or(err, checkWord(CodeInvalidWriter, "writers", writer, HostWriters))
	}
	for _, tool := range r.Tools {
		err = cmp.Or(err, CheckName("tools", tool))
	}
	return err
}

// Key returns the key that a checked request asks for, within a reach that has its host and profile.
func (r KeyRequest) Key(workspace string, reach Scope, now time.Time) Key {
	key := Key{
		ID: NewID(), Name: r.Name, Email: r.Email, Role: r.Role, Reach: reach.For(r.HostTenant), Workspace: workspace,
		Host: r.Host, Profile: r.Profile, HostTenant: r.HostTenant, Writers: r.Writers, Tools: r.Tools, CreatedAt: now,
	}
	if key.Role == RoleHost && len(key.Writers) == 0 {
		key.Writers = HostWriters
	}
	if r.ExpiresIn > 0 {
		key.ExpiresAt = new(now.Add(r.ExpiresIn))
		key.EndsAt = key.ExpiresAt
	}
	return key
}

func checkEmail(email string) error {
	if parsed, err := mail.ParseAddress(email); email != "" && (err != nil || parsed.Address != email) {
		return Invalid("email", "must be a bare address, such as mei@example.com")
	}
	return CheckOptionalName("email", email)
}

func errKeyLifetime() error {
	return Invalid("expires_in", "must be above 0 and within 100 years; leave it out for a key that never expires")
}
