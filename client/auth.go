package client

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"slices"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// Auth is how a sink knows that a delivery comes from Govern.
type Auth struct {
	// Keys are the bearer keys to accept: the sink's key, and while it is being
	// replaced, the new one too.
	Keys []string
	// SigningSecret is the output of "govern host signing-secret". If it is set,
	// a delivery also needs a signature made within the last five minutes.
	SigningSecret string
}

type verifier struct {
	// keyHashes have one length, so that comparing them reveals nothing of a key's.
	keyHashes [][sha256.Size]byte
	webhook   *standardwebhooks.Webhook
}

func newVerifier(auth Auth) (*verifier, error) {
	if len(auth.Keys) == 0 {
		return nil, errors.New("govern: a handler needs at least one key")
	}
	v := new(verifier)
	for _, key := range auth.Keys {
		key, err := cleanKey(key)
		if err != nil {
			return nil, err
		}
		v.keyHashes = append(v.keyHashes, sha256.Sum256([]byte(key)))
	}
	if auth.SigningSecret != "" {
		var err error
		if v.webhook, err = standardwebhooks.NewWebhook(strings.TrimSpace(auth.SigningSecret)); err != nil {
			return nil, errors.New("govern: the signing secret must be whsec_ followed by base64")
		}
	}
	return v, nil
}

func (v *verifier) knowsBearer(header http.Header) bool {
	key, ok := strings.CutPrefix(header.Get("Authorization"), "Bearer ")
	given := sha256.Sum256([]byte(key))
	return ok && slices.ContainsFunc(v.keyHashes, func(known [sha256.Size]byte) bool {
		return subtle.ConstantTimeCompare(known[:], given[:]) == 1
	})
}

func (v *verifier) checkSignature(header http.Header, body []byte) error {
	if v.webhook == nil {
		return nil
	}
	return v.webhook.Verify(body, header)
}
