package registry

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/platform/share"
)

const (
	keyRefreshAfter = time.Second     // how long a cached key is trusted before it is read again
	maxKeyAge       = 2 * time.Second // the longest that a revoked key can still work, however slow that read is
)

type cachedKey struct {
	key    govern.Key
	readAt time.Time
}

// Authenticate returns the live key that a bearer token stands for.
func (r *Registry) Authenticate(ctx context.Context, token string) (govern.Key, error) {
	return r.authenticateHash(ctx, secret.Hash(token))
}

func (r *Registry) authenticateHash(ctx context.Context, hash []byte) (govern.Key, error) {
	asked := time.Now()
	cached, err := r.keys.get(ctx, string(hash),
		func(c cachedKey) bool { return time.Since(c.readAt) < keyRefreshAfter },
		func(ctx context.Context) (c cachedKey, err error) {
			c.readAt = time.Now()
			c.key, err = r.lookUpKey(share.ForAll(ctx), hash)
			return c, err
		})
	if err == nil && cached.readAt.Before(asked.Add(-maxKeyAge)) {
		// This caller joined a lookup that began too long before it came.
		return govern.Key{}, govern.Unavailable(errors.New("the key's lookup has stalled"))
	}
	if govern.CodeOf(err) == govern.CodeNotFound {
		err = govern.Errorf(govern.CodeUnauthenticated, "the key is unknown, expired or revoked; send a live one as Authorization: Bearer KEY")
	}
	return cached.key, err
}

// lookUpKey reads a key from the database. Anyone can send made-up keys, and those
// must not load the hot pool. So a key that is not in the cache is first checked in
// a batch, on one connection of the general pool. Unknown keys are never cached.
func (r *Registry) lookUpKey(ctx context.Context, hash []byte) (govern.Key, error) {
	if !r.keys.entries.Contains(string(hash)) {
		if live, err := r.uncachedKeys.Do(ctx, hash); err != nil || !live {
			return govern.Key{}, cmp.Or[error](err, govern.NotFound("key"))
		}
	}
	held, _, err := r.db.Hot.KeyByHash(ctx, hash)
	if err == nil && !held.Works {
		r.keys.entries.Remove(string(hash))
		return govern.Key{}, govern.NotFound("key")
	}
	return held.Key, err
}
