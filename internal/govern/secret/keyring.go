// Package secret makes, hashes and encrypts secrets.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

const keySize = 32

// Keyring encrypts with its first key, and decrypts with any.
type Keyring struct {
	current string
	keys    map[string]cipher.AEAD
}

// Sealed is an encrypted secret, and the name of the key that opens it.
type Sealed struct {
	KeyID      string
	Ciphertext []byte
}

// ParseKeyring reads base64 keys of 32 bytes, separated by commas. Its errors never quote a key.
func ParseKeyring(text string) (*Keyring, error) {
	ring := &Keyring{keys: map[string]cipher.AEAD{}}
	for i, encoded := range strings.Split(text, ",") {
		key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
		if err != nil || len(key) != keySize {
			return nil, fmt.Errorf("key %d is not %d bytes in base64; make one with: openssl rand -base64 %[2]d", i+1, keySize)
		}
		block, err := aes.NewCipher(key)
		if err != nil {
			return nil, err
		}
		digest := sha256.Sum256(key)
		id := hex.EncodeToString(digest[:6])
		if ring.keys[id], err = cipher.NewGCMWithRandomNonce(block); err != nil {
			return nil, err
		}
		if i == 0 {
			ring.current = id
		}
	}
	return ring, nil
}

// CurrentID names the key that encrypts.
func (k *Keyring) CurrentID() string { return k.current }

// Has reports whether the ring holds the named key.
func (k *Keyring) Has(keyID string) bool { return k.keys[keyID] != nil }

// Seal encrypts a secret for one owner, so that it cannot be moved to another's row.
func (k *Keyring) Seal(plain string, owner []byte) Sealed {
	return Sealed{KeyID: k.current, Ciphertext: k.keys[k.current].Seal(nil, nil, []byte(plain), owner)} //nolint:gosec // this AEAD draws its own nonce
}

// Open decrypts what Seal encrypted for the same owner.
func (k *Keyring) Open(sealed Sealed, owner []byte) (string, error) {
	if !k.Has(sealed.KeyID) {
		return "", fmt.Errorf("GOVERN_ENCRYPTION_KEYS lacks the key %s, which a stored secret needs", sealed.KeyID)
	}
	plain, err := k.keys[sealed.KeyID].Open(nil, nil, sealed.Ciphertext, owner)
	if err != nil {
		return "", errors.New("a stored secret is damaged, or belongs to another record")
	}
	return string(plain), nil
}
