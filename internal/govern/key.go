package govern

import (
	"cmp"
	"slices"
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
	RoleAgent Role = "agent"
	RoleHost  Role = "host"
	RoleAdmin Role = "admin"
)

// Roles lists every role.
var Roles = []Role{RoleAgent, RoleHost, RoleAdmin}

// Scope says where a record lives. As a key's reach, a zero HostID or
// ProfileID stands for all of them.
type Scope struct {
	WorkspaceID, HostID, ProfileID int64
}

// Everywhere is the reach of Govern's own work. No key has it.
var Everywhere = Scope{WorkspaceID: -1}

// Covers reports whether a record at the given place is within this reach.
func (s Scope) Covers(place Scope) bool {
	return s == Everywhere || s.WorkspaceID == place.WorkspaceID &&
		(s.HostID == 0 || s.HostID == place.HostID) &&
		(s.ProfileID == 0 || s.ProfileID == place.ProfileID)
}

// Key is a caller: what is known of an API key, without its secret.
type Key struct {
	ID        uuid.UUID  `json:"id"`
	Name      string     `json:"name"`
	Role      Role       `json:"role"`
	Reach     Scope      `json:"-"`
	Workspace string     `json:"workspace"`
	Host      string     `json:"host,omitempty"`
	Profile   string     `json:"bot_profile_id,omitempty"`
	Writers   []Writer   `json:"writers,omitempty"`
	Tools     []string   `json:"tools,omitempty"`
	CreatedAt time.Time  `json:"created_at"`
	EndsAt    *time.Time `json:"ends_at"` // when it was revoked, or when its overlap runs out
}

// Operator returns the caller for someone who holds the database itself, as the CLI does.
func Operator(workspace Workspace, name string) Key {
	return Key{Name: name, Role: RoleAdmin, Reach: Scope{WorkspaceID: workspace.ID}, Workspace: workspace.Slug}
}

// Live reports whether the key still authenticates.
func (k Key) Live(now time.Time) bool { return k.EndsAt == nil || now.Before(*k.EndsAt) }

// Who names the caller in the audit log.
func (k Key) Who() string {
	if k.ID == uuid.Nil {
		return k.Name
	}
	return "key " + k.ID.String()
}

// MayWriteAs refuses a writer that the key does not hold.
func (k Key) MayWriteAs(writer Writer) error {
	if !slices.Contains(k.Writers, writer) {
		return Errorf(CodeWriterNotAllowed, "this key does not hold the writer %s", writer)
	}
	return nil
}

// KeyRequest describes a key to create.
type KeyRequest struct {
	Name, Host, Profile string
	Role                Role
	Writers             []Writer
	Tools               []string
}

// Check refuses options that do not suit the role.
func (r KeyRequest) Check() error {
	switch {
	case r.Role != RoleAgent && (r.Profile != "" || len(r.Tools) > 0):
		return Invalid("role", "must be agent for a key with a profile or tools")
	case r.Role != RoleHost && (r.Host != "" || len(r.Writers) > 0):
		return Invalid("role", "must be host for a key with a host or writers")
	case r.Role == RoleHost && r.Host == "":
		return Invalid("host", "is required for a host key")
	case slices.Contains(r.Tools, SinkBinding):
		return Invalid("tools", "cannot name %s: the sink is not a tool", SinkBinding)
	}
	err := cmp.Or(checkWord(CodeInvalidRequest, "role", r.Role, Roles), CheckOptionalName("name", r.Name))
	for _, writer := range r.Writers {
		err = cmp.Or(err, checkWord(CodeInvalidWriter, "writers", writer, HostWriters))
	}
	for _, tool := range r.Tools {
		err = cmp.Or(err, CheckName("tools", tool))
	}
	return err
}
