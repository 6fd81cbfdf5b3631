package registry

import (
	"context"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/platform/postgres"
)

const (
	// SessionLifetime is how long a browser stays signed in, unless its key or secret ends first.
	SessionLifetime = 12 * time.Hour
	maxSessions     = 100 // of one secret
)

// SignIn opens a session for the holder of a key. The session's token stands for the key, but cannot be turned into it.
func (r *Registry) SignIn(ctx context.Context, keyToken string) (key govern.Key, sessionToken string, err error) {
	if key, err = r.Authenticate(ctx, keyToken); err != nil {
		return key, "", err
	}
	if err := key.May(govern.UseConsole); err != nil {
		return key, "", err
	}
	sessionToken = secret.NewToken("")
	return key, sessionToken, r.db.InsertSession(ctx, secret.Hash(sessionToken), secret.Hash(keyToken), SessionLifetime, maxSessions)
}

// SessionKey returns the live key that a session stands for.
func (r *Registry) SessionKey(ctx context.Context, sessionToken string) (govern.Key, error) {
	secretHash, err := r.db.SessionSecret(ctx, secret.Hash(sessionToken))
	if govern.CodeOf(err) == govern.CodeNotFound {
		err = govern.Errorf(govern.CodeUnauthenticated, "sign in first")
	}
	if err != nil {
		return govern.Key{}, err
	}
	return r.authenticateHash(ctx, secretHash)
}

// SignOut ends a session in every process at once, whoever else holds a copy of its token.
func (r *Registry) SignOut(ctx context.Context, sessionToken string) error {
	return r.db.InTx(ctx, func(tx postgres.Tx) error { return tx.DeleteSession(ctx, secret.Hash(sessionToken)) })
}
