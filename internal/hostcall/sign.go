package hostcall

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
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

	id := proposalID.String()
	var signatures []string
	for _, signing := range to.SigningSecrets {
		if signing.EndsAt != nil && !now.Before(*signing.EndsAt) {
			continue
		}
		signer, err := webhooks.NewWebhook(signing.Secret)
		if err != nil {
			return nil, err
		}
		signature, err := signer.Sign(id, now, body)
		if err != nil {
			return nil, err
		}
		signatures = append(signatures, signature)
	}
	if signatures != nil {
		header.Set("Webhook-Id", id)
		header.Set("Webhook-Timestamp", strconv.FormatInt(now.Unix(), 10))
		header.Set("Webhook-Signature", strings.Join(signatures, " "))
	}
	return header, nil
}
