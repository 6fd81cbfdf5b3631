package govern

import (
	"fmt"
	"time"

	"github.com/google/uuid"
)

// DefaultWorkspace is the workspace that a migration creates.
const DefaultWorkspace = "default"

// Workspace is a tenant of Govern. Every record belongs to one.
type Workspace struct {
	ID        int64     `json:"-"`
	Slug      string    `json:"slug"`
	CreatedAt time.Time `json:"created_at"`
}

// Role says what a key may do.
type Role string

// The roles.
const (
	RoleAgent  Role = "agent"
	RoleHost   Role = "host"
	RoleViewer Role = "viewer"
	RoleAdmin  Role = "admin"
)

// Roles lists every role.
var Roles = []Role{RoleAgent, RoleHost, RoleViewer, RoleAdmin}

// Key is a caller: an identity with a name, without its secrets.
type Key struct {
	ID         uuid.UUID  `json:"id"`
	Name       string     `json:"name"`
	Email      string     `json:"email,omitempty"`
	Role       Role       `json:"role"`
	Reach      Scope      `json:"-"`
	Workspace  string     `json:"workspace"`
	Host       string     `json:"host,omitempty"`
	Profile    string     `json:"bot_profile_id,omitempty"`
	HostTenant string     `json:"host_tenant,omitempty"`
	Writers    []Writer   `json:"writers,omitempty"`
	Tools      []string   `json:"tools,omitempty"`
	CreatedAt  time.Time  `json:"created_at"`
	ExpiresAt  *time.Time `json:"expires_at"` // the end that it was made with
	EndsAt     *time.Time `json:"ends_at"`    // that, or an earlier revocation or end of an overlap
	OfSink     bool       `json:"-"`          // its secret is one that Govern sends to the host
}

// IssuedKey is a key with a new secret, which is stored only as a hash.
type IssuedKey struct {
	Key

	Token string `json:"key"`
}

// KeyName says which key did something.
type KeyName struct {
	KeyID uuid.UUID `json:"key_id"`
	Name  string    `json:"name"`
}

func (n KeyName) String() string {
	if n.Name == "" {
		return "key " + n.KeyID.String()
	}
	return "key " + n.KeyID.String() + " (" + n.Name + ")"
}

// Operator returns the caller for someone who holds the database itself, as the CLI does.
func Operator(workspace Workspace, name string) Key {
	return Key{Name: name, Role: RoleAdmin, Reach: Scope{WorkspaceID: workspace.ID}, Workspace: workspace.Slug}
}

// Live reports whether the key still authenticates.
func (k Key) Live(now time.Time) bool { return k.EndsAt == nil || now.Before(*k.EndsAt) }

// State says in a word whether the key authenticates, and if not, why.
func (k Key) State(now time.Time) string {
	switch {
	case k.Live(now):
		return "live"
	case k.ExpiresAt != nil && k.ExpiresAt.Equal(*k.EndsAt):
		return "expired"
	}
	return "revoked"
}

// DescribeReach says in words what the key is narrowed to.
func (k Key) DescribeReach() string {
	words := "for all tenants"
	if k.HostTenant != "" {
		words = fmt.Sprintf("for the tenant %q", k.HostTenant)
	}
	if k.Profile != "" {
		words += fmt.Sprintf(" of the profile %q", k.Profile)
	}
	if k.Host != "" {
		words += fmt.Sprintf(" at the host %q", k.Host)
	}
	return words
}

// CheckRotatable refuses a key that cannot be given a new secret.
func (k Key) CheckRotatable(now time.Time) error {
	switch {
	case !k.Live(now):
		return Errorf(CodeNotRotatable, "the key is %s; create another", k.State(now))
	case k.OfSink:
		return Errorf(CodeNotRotatable, "Govern also sends this key to the host; replace it with `govern host rotate-key`")
	}
	return nil
}

// Who names the caller in the audit log.
func (k Key) Who() string {
	if k.ID == uuid.Nil {
		return k.Name
	}
	return KeyName{k.ID, k.Name}.String()
}
