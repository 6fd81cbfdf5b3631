package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/postgres/db"
)

// InsertWorkspace stores a workspace whose slug is not taken.
func (s Store) InsertWorkspace(ctx context.Context, slug string) (govern.Workspace, error) {
	row, err := s.q.InsertWorkspace(ctx, slug)
	if errors.Is(err, pgx.ErrNoRows) {
		err = govern.Invalid("slug", "is taken: the workspace %q exists", slug)
	}
	return govern.Workspace(row), err
}

// Workspace returns the workspace with a slug.
func (s Store) Workspace(ctx context.Context, slug string) (govern.Workspace, error) {
	row, err := s.q.WorkspaceBySlug(ctx, slug)
	return govern.Workspace(row), orNotFound(err, "workspace")
}

// Workspaces returns every workspace.
func (s Store) Workspaces(ctx context.Context) ([]govern.Workspace, error) {
	rows, err := s.q.Workspaces(ctx)
	return convert(rows, func(row db.Workspace) govern.Workspace { return govern.Workspace(row) }), err
}

// InsertKey stores a key under the hash of its secret.
func (s Store) InsertKey(ctx context.Context, k govern.Key, hash []byte) error {
	return s.q.InsertKey(ctx, db.InsertKeyParams{
		ID: k.ID, WorkspaceID: k.Reach.WorkspaceID, HostID: govern.OrNil(k.Reach.HostID), ProfileID: govern.OrNil(k.Reach.ProfileID),
		Hash: hash, Name: k.Name, Role: string(k.Role), CreatedAt: k.CreatedAt,
		Writers: govern.Recast[string](k.Writers), Tools: govern.Recast[string](k.Tools),
	})
}

// LiveKey returns the key with a hash, unless it has ended by the database's clock.
func (s Store) LiveKey(ctx context.Context, hash []byte) (govern.Key, error) {
	row, err := s.q.LiveKey(ctx, hash)
	return toKey(db.KeysRow(row)), orNotFound(err, "key")
}

// KeyByHash returns the key with a hash, live or not, in any workspace.
func (s Store) KeyByHash(ctx context.Context, hash []byte) (key govern.Key, found bool, err error) {
	rows, err := s.q.Keys(ctx, hash, nil)
	if len(rows) == 0 {
		return key, false, err
	}
	return toKey(rows[0]), true, nil
}

// Keys returns a workspace's keys, oldest first.
func (s Store) Keys(ctx context.Context, workspaceID int64) ([]govern.Key, error) {
	rows, err := s.q.Keys(ctx, nil, &workspaceID)
	return convert(rows, toKey), err
}

// EndKey makes a key stop working after a delay, unless it stops sooner already.
func (s Store) EndKey(ctx context.Context, workspaceID int64, id uuid.UUID, after time.Duration) error {
	found, err := s.q.EndKey(ctx, after.Seconds(), id, workspaceID)
	if err == nil && found == 0 {
		return govern.NotFound("key")
	}
	return err
}

// KeepKey calls off the end of a key that has not ended yet.
func (s Store) KeepKey(ctx context.Context, id uuid.UUID) error { return s.q.KeepKey(ctx, id) }

func toKey(row db.KeysRow) govern.Key {
	k := row.ApiKey
	return govern.Key{
		ID: k.ID, Name: k.Name, Role: govern.Role(k.Role),
		Reach:     govern.Scope{WorkspaceID: k.WorkspaceID, HostID: orZero(k.HostID), ProfileID: orZero(k.ProfileID)},
		Workspace: row.Workspace, Host: orZero(row.Host), Profile: orZero(row.Profile),
		Writers: govern.Recast[govern.Writer](k.Writers), Tools: k.Tools, CreatedAt: k.CreatedAt, EndsAt: k.EndsAt,
	}
}
