package postgres

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/strictjson"
	"github.com/tonetify/govern/internal/platform/postgres/db"
)

// LockRegistry makes other changes to hosts, profiles, keys and credentials wait for this transaction.
func (tx Tx) LockRegistry(ctx context.Context) error { return tx.q.LockRegistry(ctx) }

// InsertHost stores a new host.
func (s Store) InsertHost(ctx context.Context, workspaceID int64, name string) (govern.Host, error) {
	row, err := s.q.InsertHost(ctx, workspaceID, name)
	return govern.Host(row), err
}

// Host returns a workspace's host by name.
func (s Store) Host(ctx context.Context, workspaceID int64, name string) (govern.Host, error) {
	row, err := s.q.HostByName(ctx, workspaceID, name)
	return govern.Host(row), orNotFound(err, fmt.Sprintf("host: %q", name))
}

// UpdateHost stores a host's settings and raises its version, which outdates every cached copy of anything of its.
func (s Store) UpdateHost(ctx context.Context, h govern.Host) error {
	return s.q.UpdateHost(ctx, h.ID, h.RequirePermits, govern.Recast[string](h.PermitExceptions))
}

// HostVersion returns a host's current version.
func (s Store) HostVersion(ctx context.Context, hostID int64) (int64, error) {
	return s.q.HostVersion(ctx, hostID)
}

// Profile returns a workspace's profile by name.
func (s Store) Profile(ctx context.Context, workspaceID int64, name string) (govern.Profile, error) {
	row, err := s.q.Profile(ctx, workspaceID, name)
	if err != nil {
		return govern.Profile{}, orNotFound(err, "profile")
	}
	return decodeProfile(db.ProfilesRow(row))
}

// Profiles returns the profiles of a workspace, or of one of its hosts.
func (s Store) Profiles(ctx context.Context, of govern.Scope) ([]govern.Profile, error) {
	rows, err := s.q.Profiles(ctx, of.WorkspaceID, of.HostID)
	profiles := make([]govern.Profile, len(rows))
	for i, row := range rows {
		if profiles[i], err = decodeProfile(row); err != nil {
			return nil, err
		}
	}
	return profiles, err
}

func decodeProfile(row db.ProfilesRow) (govern.Profile, error) {
	profile := govern.Profile{ID: row.ID, Name: row.Name, Host: govern.Host(row.Host), HasSink: row.HasSink}
	if err := decodeStored(row.Policy, &profile.Policy); err != nil {
		return govern.Profile{}, fmt.Errorf("policy of profile %q: %w", row.Name, err)
	}
	return profile, nil
}

// ProfileDocument returns the host's own data for a profile.
func (s Store) ProfileDocument(ctx context.Context, profileID int64) ([]byte, error) {
	return s.q.ProfileDocument(ctx, profileID)
}

// StoreProfile creates or replaces a profile, with exactly these bindings.
func (tx Tx) StoreProfile(ctx context.Context, host govern.Host, r *govern.Registration, bindings []govern.Binding) error {
	policy, err := strictjson.Marshal(r.Policy)
	if err != nil {
		return err
	}
	id, err := tx.q.StoreProfile(ctx, db.StoreProfileParams{
		WorkspaceID: host.WorkspaceID, HostID: host.ID, Name: r.Profile, Policy: policy, Document: r.Document,
	})
	if err != nil {
		return err
	}
	if err := tx.q.DeleteBindings(ctx, id); err != nil {
		return err
	}
	for _, b := range bindings {
		err := tx.q.InsertBinding(ctx, db.InsertBindingParams{ProfileID: id, Name: b.Name, URL: b.URL, Version: b.Version, CredentialID: b.CredentialID})
		if err != nil {
			return err
		}
	}
	return nil
}

// Bindings returns a profile's bindings, by name.
func (s Store) Bindings(ctx context.Context, profileID int64) ([]govern.Binding, error) {
	rows, err := s.q.Bindings(ctx, profileID)
	return convert(rows, func(row db.BindingsRow) govern.Binding { return govern.Binding(row) }), err
}

// Rebind points every binding that uses one of the old credentials at the new, and counts them.
func (s Store) Rebind(ctx context.Context, old []uuid.UUID, to uuid.UUID) (int64, error) {
	return s.q.RebindCredentials(ctx, to, old)
}
