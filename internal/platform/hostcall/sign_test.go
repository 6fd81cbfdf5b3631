package hostcall

import (
	"testing"
	"time"

	"github.com/google/uuid"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/tonetify/govern/internal/govern/secret"
)

func TestDeliveryVerifiesUnderEachLiveSecret(t *testing.T) {
	t.Parallel()
	now, body := time.Now(), []byte(`{"title":"退款"}`)
	var target Target
	for _, endsAt := range []*time.Time{nil, new(now.Add(time.Second)), &now} {
		target.SigningSecrets = append(target.SigningSecrets, SigningSecret{SigningSecretPrefix + secret.NewKey(), endsAt})
	}
	header, err := DeliveryHeader(target, uuid.New(), "key", 1, body, now)
	if err != nil {
		t.Fatal(err)
	}
	for i, live := range []bool{true, true, false} {
		verifier, err := webhooks.NewWebhook(target.SigningSecrets[i].Secret)
		if err != nil {
			t.Fatal(err)
		}
		if err := verifier.Verify(body, header); (err == nil) != live {
			t.Errorf("secret %d gives %v", i, err)
		}
		if verifier.Verify([]byte(`{"title":"退"}`), header) == nil {
			t.Errorf("secret %d verifies another body", i)
		}
	}
}
