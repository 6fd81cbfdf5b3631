package secret

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
)

// NewToken returns a bearer secret. Its prefix lets people and scanners tell what has leaked.
func NewToken(prefix string) string {
	return prefix + base64.RawURLEncoding.EncodeToString(random())
}

// NewKey returns 32 random bytes in base64: an encryption key, or the body of a signing secret.
func NewKey() string { return base64.StdEncoding.EncodeToString(random()) }

// Hash is how a bearer secret is stored and looked up. Secrets are long and
// random, so a slow or salted hash would add nothing.
func Hash(token string) []byte {
	digest := sha256.Sum256([]byte(token))
	return digest[:]
}

func random() []byte {
	raw := make([]byte, keySize)
	_, _ = rand.Read(raw) // never fails
	return raw
}
