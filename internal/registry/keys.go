package registry

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/postgres"
	"github.com/tonetify/govern/internal/secret"
	"github.com/tonetify/govern/internal/share"
)

const (
	keyFreshness = time.Second     // how long a key is trusted without another look
	keyLifetime  = 2 * time.Second // how late a revocation may bite, however slow that look is
)

type cachedKey struct {
	key    govern.Key
	readAt time.Time
}

// Authenticate returns the live key that a bearer token stands for.
func (r *Registry) Authenticate(ctx context.Context, token string) (govern.Key, error) {
	return r.AuthenticateHash(ctx, secret.Hash(token))
}

// AuthenticateHash is Authenticate for a caller that kept only the token's hash.
func (r *Registry) AuthenticateHash(ctx context.Context, hash []byte) (govern.Key, error) {
	asked := time.Now()
	cached, err := r.keys.get(ctx, string(hash),
		func(c cachedKey) bool { return time.Since(c.readAt) < keyFreshness },
		func(ctx context.Context) (c cachedKey, err error) {
			c.readAt = time.Now()
			c.key, err = r.lookUpKey(share.ForAll(ctx), hash)
			return c, err
		})
	if err == nil && cached.readAt.Before(asked.Add(-keyLifetime)) {
		// This caller joined a lookup that began too long before it came.
		return govern.Key{}, govern.Unavailable(errors.New("the key's lookup has stalled"))
	}
	if govern.CodeOf(err) == govern.CodeNotFound {
		err = govern.Errorf(govern.CodeUnauthenticated, "the key is unknown or revoked; send a live one as Authorization: Bearer KEY")
	}
	return cached.key, err
}

// lookUpKey lets only a key that is known to have been live use the hot pool. Anyone can send unknown
// keys, so those are sifted many to a query, on one connection of the general pool, and never cached.
func (r *Registry) lookUpKey(ctx context.Context, hash []byte) (govern.Key, error) {
	if !r.keys.entries.Contains(string(hash)) {
		if live, err := r.strangers.Do(ctx, hash); err != nil || !live {
			return govern.Key{}, cmp.Or[error](err, govern.NotFound("key"))
		}
	}
	key, err := r.db.Hot.LiveKey(ctx, hash)
	if govern.CodeOf(err) == govern.CodeNotFound {
		r.keys.entries.Remove(string(hash))
	}
	return key, err
}

// CreateKey makes a key, and returns its token, which is shown only now.
func (r *Registry) CreateKey(ctx context.Context, by govern.Key, request govern.KeyRequest) (key govern.Key, token string, err error) {
	if err := request.Check(); err != nil {
		return key, "", err
	}
	key = newKey(by, request)
	token = secret.NewToken("gov_" + string(key.Role) + "_")
	err = r.change(ctx, func(tx postgres.Tx) error {
		if key.Reach, err = Narrow(ctx, tx.Store, by.Reach, request.Host, request.Profile); err != nil {
			return err
		}
		if err := tx.InsertKey(ctx, key, secret.Hash(token)); err != nil {
			return err
		}
		return tx.Audit(ctx, by.Did("key.create", key.ID.String(), "role %s, name %q", key.Role, key.Name))
	})
	return key, token, err
}

// Keys lists the workspace's keys, ended ones too.
func (r *Registry) Keys(ctx context.Context, by govern.Key) ([]govern.Key, error) {
	keys, err := r.db.Keys(ctx, by.Reach.WorkspaceID)
	return postgres.Confirmed(ctx, r.db, keys, err)
}

// RevokeKey ends a key for good.
func (r *Registry) RevokeKey(ctx context.Context, by govern.Key, id uuid.UUID) error {
	return r.change(ctx, func(tx postgres.Tx) error {
		if err := tx.EndKey(ctx, by.Reach.WorkspaceID, id, 0); err != nil {
			return err
		}
		return tx.Audit(ctx, by.Did("key.revoke", id.String(), ""))
	})
}

func newKey(by govern.Key, request govern.KeyRequest) govern.Key {
	key := govern.Key{
		ID: govern.NewID(), Name: request.Name, Role: request.Role, Workspace: by.Workspace,
		Host: request.Host, Profile: request.Profile, Writers: request.Writers, Tools: request.Tools, CreatedAt: time.Now(),
	}
	if key.Role == govern.RoleHost && len(key.Writers) == 0 {
		key.Writers = govern.HostWriters
	}
	return key
}
