package hostcall

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

// SigningSecretPrefix starts a Standard Webhooks secret.
const SigningSecretPrefix = "whsec_"

// SigningSecret signs deliveries until EndsAt, or for good if that is nil.
type SigningSecret struct {
	Secret string
	EndsAt *time.Time
}

// DeliveryHeader returns the headers of one attempt, with a signature under each of the target's secrets.
func DeliveryHeader(to Target, proposalID uuid.UUID, idempotencyKey string, attempt int, body []byte, now time.Time) (http.Header, error) {
	header := make(http.Header, 10)
	header.Set("Idempotency-Key", idempotencyKey)
	header.Set("Govern-Attempt", strconv.Itoa(attempt))

	id, timestamp := proposalID.String(), strconv.FormatInt(now.Unix(), 10)
	var signatures []string
	for _, signing := range to.SigningSecrets {
		if signing.EndsAt != nil && !now.Before(*signing.EndsAt) {
			continue
		}
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(signing.Secret, SigningSecretPrefix))
		if err != nil {
			return nil, errors.New("a signing secret must be whsec_ and base64")
		}
		// Standard Webhooks, v1. Its library would copy the body twice.
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(id + "." + timestamp + "."))
		mac.Write(body)
		signatures = append(signatures, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	if signatures != nil {
		header.Set("Webhook-Id", id)
		header.Set("Webhook-Timestamp", timestamp)
		header.Set("Webhook-Signature", strings.Join(signatures, " "))
	}
	return header, nil
}
