package registry

import (
	"context"
	"errors"
	"fmt"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/platform/postgres"
)

const reencryptBatch = 500

// ErrKeyMissing means that this process cannot decrypt some stored secret.
var ErrKeyMissing = errors.New("GOVERN_ENCRYPTION_KEYS: stored credentials were encrypted with a key that is not in this list")

// CheckEncryptionKeys fails unless this process can decrypt every stored secret.
// A process that cannot must neither deliver nor encrypt anything new.
func CheckEncryptionKeys(ctx context.Context, store postgres.Store, keyring *secret.Keyring) error {
	inUse, err := store.EncryptionKeysInUse(ctx)
	for _, id := range inUse {
		if !keyring.Has(id) {
			return fmt.Errorf("%w (its SHA-256 starts %s); add that key, after the first", ErrKeyMissing, id)
		}
	}
	return err
}

// Reencrypt encrypts every stored secret, in all workspaces, under the first
// key, so that the others can go. It counts the secrets that it changed.
func (r *Registry) Reencrypt(ctx context.Context, by govern.Key) (total int, err error) {
	if err := by.May(govern.ManageGovern); err != nil {
		return 0, err
	}
	for changed := reencryptBatch; changed == reencryptBatch && err == nil; {
		err = r.change(ctx, func(tx postgres.Tx) error {
			changed, err = r.reencryptSome(ctx, tx)
			if err != nil || changed == 0 {
				return err
			}
			return tx.Audit(ctx, by.Did("credentials.reencrypt", "all workspaces", "%d secrets", changed))
		})
		if err == nil {
			total += changed
		}
	}
	return total, err
}

func (r *Registry) reencryptSome(ctx context.Context, tx postgres.Tx) (int, error) {
	credentials, err := tx.CredentialsNotUnder(ctx, r.keyring.CurrentID(), reencryptBatch)
	for _, credential := range credentials {
		plain, err := r.open(credential)
		if err != nil {
			return 0, err
		}
		if err := tx.Reseal(ctx, credential.ID, r.keyring.Seal(plain, credential.ID[:])); err != nil {
			return 0, err
		}
	}
	return len(credentials), err
}

func (r *Registry) storeSecret(ctx context.Context, tx postgres.Tx, hostID int64, purpose postgres.Purpose, plain string) (postgres.Credential, error) {
	if err := CheckEncryptionKeys(ctx, tx.Store, r.keyring); err != nil {
		return postgres.Credential{}, err
	}
	id := govern.NewID()
	credential := postgres.Credential{ID: id, HostID: hostID, Purpose: purpose, Hash: secret.Hash(plain), Sealed: r.keyring.Seal(plain, id[:])}
	return credential, tx.InsertCredential(ctx, credential)
}

func (r *Registry) open(credential postgres.Credential) (string, error) {
	return r.keyring.Open(credential.Sealed, credential.ID[:])
}
