package postgres

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/platform/postgres/db"
)

// Purpose says what a credential is for.
type Purpose string

// The purposes.
const (
	Bearer  Purpose = "bearer"  // a host's key, sent with each request to it
	Signing Purpose = "signing" // signs deliveries, and is never sent
)

// Credential is an encrypted secret of a host's.
type Credential struct {
	ID      uuid.UUID
	HostID  int64
	Purpose Purpose
	Hash    []byte
	Sealed  secret.Sealed
	EndsAt  *time.Time
}

// InsertCredential stores a new credential.
func (s Store) InsertCredential(ctx context.Context, c Credential) error {
	return s.q.InsertCredential(ctx, db.InsertCredentialParams{
		ID: c.ID, HostID: c.HostID, Purpose: string(c.Purpose), Hash: c.Hash,
		EncryptionKeyID: c.Sealed.KeyID, Ciphertext: c.Sealed.Ciphertext,
	})
}

// CredentialByID returns a credential of any host, in any workspace.
func (s Store) CredentialByID(ctx context.Context, id uuid.UUID) (Credential, error) {
	row, err := s.q.CredentialByID(ctx, id)
	return toCredential(row), orNotFound(err, "credential")
}

// CredentialByHash returns a credential of any host, in any workspace.
func (s Store) CredentialByHash(ctx context.Context, hash []byte) (Credential, error) {
	row, err := s.q.CredentialByHash(ctx, hash)
	return toCredential(row), orNotFound(err, "credential")
}

// HostCredentials returns every key and signing secret that a host has ever had.
func (s Store) HostCredentials(ctx context.Context, hostID int64) ([]Credential, error) {
	rows, err := s.q.HostCredentials(ctx, hostID)
	return convert(rows, toCredential), err
}

// SinkCredentials returns the keys that a host's sinks use.
func (s Store) SinkCredentials(ctx context.Context, hostID int64) ([]Credential, error) {
	rows, err := s.q.SinkCredentials(ctx, hostID)
	return convert(rows, toCredential), err
}

// SigningSecrets returns a host's current signing secret, then any that have not ended yet.
func (s Store) SigningSecrets(ctx context.Context, hostID int64) ([]Credential, error) {
	rows, err := s.q.SigningSecrets(ctx, hostID)
	return convert(rows, toCredential), err
}

// RetireSigningSecret sets when a host's current signing secret ends.
func (s Store) RetireSigningSecret(ctx context.Context, hostID int64, at time.Time) error {
	return s.q.RetireSigningSecrets(ctx, hostID, &at)
}

// EncryptionKeysInUse names the keys that stored credentials need.
func (s Store) EncryptionKeysInUse(ctx context.Context) ([]string, error) {
	return s.q.EncryptionKeysInUse(ctx)
}

// CredentialsNotUnder returns credentials encrypted under any other key than the named one.
func (s Store) CredentialsNotUnder(ctx context.Context, keyID string, limit int) ([]Credential, error) {
	rows, err := s.q.CredentialsNotUnder(ctx, keyID, int4(limit))
	return convert(rows, toCredential), err
}

// Reseal stores a credential's new ciphertext.
func (s Store) Reseal(ctx context.Context, id uuid.UUID, sealed secret.Sealed) error {
	return s.q.ResealCredential(ctx, id, sealed.KeyID, sealed.Ciphertext)
}

func toCredential(row db.Credential) Credential {
	return Credential{
		ID: row.ID, HostID: row.HostID, Purpose: Purpose(row.Purpose), Hash: row.Hash, EndsAt: row.EndsAt,
		Sealed: secret.Sealed{KeyID: row.EncryptionKeyID, Ciphertext: row.Ciphertext},
	}
}
