// Package registry has the use-cases that configure Govern: workspaces, keys,
// hosts, profiles and credentials.
package registry

import (
	"context"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/platform/batch"
	"github.com/tonetify/govern/internal/platform/hostcall"
	"github.com/tonetify/govern/internal/platform/postgres"
)

// Registry reads and changes the configuration.
type Registry struct {
	db      *postgres.DB
	keyring *secret.Keyring
	guard   hostcall.Guard

	uncachedKeys *batch.Batcher[[]byte, bool] // finds the live keys among hashes that are not cached
	keys         cache[cachedKey]
	profiles     cache[govern.Profile]
	endpoints    cache[*Endpoint]
	redactors    cache[cachedRedactor]
}

// New returns a registry.
func New(db *postgres.DB, keyring *secret.Keyring, guard hostcall.Guard) *Registry {
	return &Registry{
		db: db, keyring: keyring, guard: guard, uncachedKeys: &batch.Batcher[[]byte, bool]{Run: db.AreLiveKeys},
		keys: newCache[cachedKey](), profiles: newCache[govern.Profile](), endpoints: newCache[*Endpoint](),
		redactors: newCache[cachedRedactor](),
	}
}

// change runs fn in a transaction that no other change to the registry overlaps.
func (r *Registry) change(ctx context.Context, fn func(postgres.Tx) error) error {
	return r.db.InTx(ctx, func(tx postgres.Tx) error {
		if err := tx.LockRegistry(ctx); err != nil {
			return err
		}
		return fn(tx)
	})
}
