package postgres

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres/db"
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

// InsertKey stores a key with the hash of its secret.
func (s Store) InsertKey(ctx context.Context, k govern.Key, hash []byte) error {
	return s.q.InsertKey(ctx, db.InsertKeyParams{
		KeyID: k.ID, WorkspaceID: k.Reach.WorkspaceID, HostID: govern.OrNil(k.Reach.HostID), ProfileID: govern.OrNil(k.Reach.ProfileID),
		HostTenant: k.Reach.HostTenant, Hash: hash, Name: k.Name, Email: k.Email, Role: string(k.Role), CreatedAt: k.CreatedAt, ExpiresAt: k.ExpiresAt,
		Writers: govern.Recast[string](k.Writers), Tools: govern.Recast[string](k.Tools),
	})
}

// PresentedKey is a key together with the state of the secret that it was looked up by.
type PresentedKey struct {
	govern.Key

	Works    bool // neither the key nor this secret has ended, by the database's clock
	Replaced bool // the key has a newer secret
}

// KeyByHash returns the key that has a secret, live or not, in any workspace.
func (s Store) KeyByHash(ctx context.Context, hash []byte) (key PresentedKey, found bool, err error) {
	row, err := s.q.KeyByHash(ctx, hash)
	if errors.Is(err, pgx.ErrNoRows) {
		return key, false, nil
	}
	return PresentedKey{toKey(row.NamedKey), row.Live, row.SecretEndsAt != nil}, err == nil, err
}

// Key returns one key of a workspace.
func (s Store) Key(ctx context.Context, workspaceID int64, id uuid.UUID) (govern.Key, error) {
	rows, err := s.q.Keys(ctx, db.KeysParams{WorkspaceID: workspaceID, ID: &id, Below: uuid.Max, MaxRows: 1})
	if len(rows) == 0 {
		return govern.Key{}, cmp.Or[error](err, govern.NotFound("key"))
	}
	return toKey(rows[0]), nil
}

// Keys returns a workspace's keys below an id, newest first.
func (s Store) Keys(ctx context.Context, workspaceID int64, below uuid.UUID, limit int) ([]govern.Key, error) {
	rows, err := s.q.Keys(ctx, db.KeysParams{WorkspaceID: workspaceID, Below: below, MaxRows: int4(limit)})
	return convert(rows, toKey), err
}

// ReplaceSecret gives a key a new secret, and makes its others stop working after a delay, unless they stop sooner already.
func (s Store) ReplaceSecret(ctx context.Context, id uuid.UUID, hash []byte, after time.Duration) error {
	return s.q.ReplaceSecret(ctx, hash, id, after.Seconds())
}

// EndKey makes a key stop working after a delay, unless it stops sooner already.
func (s Store) EndKey(ctx context.Context, workspaceID int64, id uuid.UUID, after time.Duration) error {
	found, err := s.q.EndKey(ctx, after.Seconds(), id, workspaceID)
	if err == nil && found == 0 {
		return govern.NotFound("key")
	}
	return err
}

// KeepKey cancels the scheduled end of a key that has not ended yet.
func (s Store) KeepKey(ctx context.Context, id uuid.UUID) error { return s.q.KeepKey(ctx, id) }

func toKey(k db.NamedKey) govern.Key {
	return govern.Key{
		ID: k.ID, Name: k.Name, Email: k.Email, Role: govern.Role(k.Role), OfSink: k.OfSink,
		Reach:     govern.Scope{WorkspaceID: k.WorkspaceID, HostID: orZero(k.HostID), ProfileID: orZero(k.ProfileID), HostTenant: k.HostTenant},
		Workspace: k.Workspace, Host: k.Host, Profile: k.Profile, HostTenant: k.HostTenant,
		Writers: govern.Recast[govern.Writer](k.Writers), Tools: k.Tools, CreatedAt: k.CreatedAt, ExpiresAt: k.ExpiresAt, EndsAt: k.EndsAt,
	}
}

// AreLiveKeys reports for each hash whether it is a live key's.
func (s Store) AreLiveKeys(ctx context.Context, hashes [][]byte) ([]bool, error) {
	live, err := s.q.LiveHashes(ctx, hashes)
	return convert(hashes, func(hash []byte) bool {
		return slices.ContainsFunc(live, func(found []byte) bool { return bytes.Equal(found, hash) })
	}), err
}
