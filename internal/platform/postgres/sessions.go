package postgres

import (
	"context"
	"time"

	"github.com/tonetify/govern/internal/platform/postgres/db"
)

// InsertSession stores a session of a key's secret, and drops that secret's oldest so that it has at most limit.
func (s Store) InsertSession(ctx context.Context, hash, secretHash []byte, lifetime time.Duration, limit int) error {
	return s.q.InsertSession(ctx, db.InsertSessionParams{Hash: hash, SecretHash: secretHash, Seconds: lifetime.Seconds(), Keep: int4(limit - 1)})
}

// SessionSecret returns the hash of the secret that a live session was opened with.
func (s Store) SessionSecret(ctx context.Context, hash []byte) ([]byte, error) {
	secretHash, err := s.q.SessionSecret(ctx, hash)
	return secretHash, orNotFound(err, "session")
}

// DeleteSession ends a session, if there is one.
func (s Store) DeleteSession(ctx context.Context, hash []byte) error {
	return s.q.DeleteSession(ctx, hash)
}
