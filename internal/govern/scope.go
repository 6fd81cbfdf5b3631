package govern

// Scope says where a record lives. As a key's reach, a zero HostID or ProfileID,
// or an empty HostTenant, stands for all of them.
type Scope struct {
	WorkspaceID, HostID, ProfileID int64
	HostTenant                     string
}

// Everywhere is the reach of Govern's own work. No key has it.
var Everywhere = Scope{WorkspaceID: -1}

// Covers reports whether a record at the given place is within this reach. A record with no tenant is in no tenant's.
func (s Scope) Covers(place Scope) bool {
	return s == Everywhere || s.WorkspaceID == place.WorkspaceID &&
		(s.HostID == 0 || s.HostID == place.HostID) &&
		(s.ProfileID == 0 || s.ProfileID == place.ProfileID) &&
		(s.HostTenant == "" || s.HostTenant == place.HostTenant)
}

// Includes reports whether a profile is within this reach. Every tenant of its host can use it.
func (s Scope) Includes(profile Profile) bool { return s.Covers(profile.Scope().For(s.HostTenant)) }

// For returns the same place for one host tenant.
func (s Scope) For(hostTenant string) Scope {
	s.HostTenant = hostTenant
	return s
}
