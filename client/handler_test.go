package client_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/tonetify/govern/client"
)

const (
	sinkKey       = "the-key-of-this-sink"
	nextSinkKey   = "the-key-that-replaces-it"
	signingSecret = "whsec_c2lnbmluZy1zZWNyZXQtb2YtdGhpcy1zaW5r"
	otherSecret   = "whsec_YW5vdGhlci1ob3N0cy1zaWduaW5nLXNlY3JldA=="
	deliveryBody  = `{"contract_version":"v1","id":"p1","display":{"title":"退款"},"payload":{"z":9007199254740993,"a":1.10},"new":1}`
)

func sign(t *testing.T, r *http.Request, body string, at time.Time, secrets ...string) {
	t.Helper()
	var signatures []string
	for _, secret := range secrets {
		webhook, err := standardwebhooks.NewWebhook(secret)
		must(t, err)
		signature, err := webhook.Sign("p1", at, []byte(body))
		must(t, err)
		signatures = append(signatures, signature)
	}
	r.Header.Set("Webhook-Id", "p1")
	r.Header.Set("Webhook-Timestamp", strconv.FormatInt(at.Unix(), 10))
	r.Header.Set("Webhook-Signature", strings.Join(signatures, " "))
}

func signedDelivery(t *testing.T, body string) *http.Request {
	t.Helper()
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+sinkKey)
	sign(t, r, body, time.Now(), signingSecret)
	return r
}

func TestSinkHandlerLetsInOnlyGovern(t *testing.T) {
	t.Parallel()
	header := func(name, value string) func(*http.Request) {
		return func(r *http.Request) { r.Header.Set(name, value) }
	}
	signed := func(body string, age time.Duration, secrets ...string) func(*http.Request) {
		return func(r *http.Request) { sign(t, r, body, time.Now().Add(-age), secrets...) }
	}
	asIs := func(*http.Request) {}

	for _, tt := range []struct {
		name, body string
		change     func(*http.Request)
		want       int
	}{
		{"a delivery", deliveryBody, asIs, 200},
		{"the next key", deliveryBody, header("Authorization", "Bearer "+nextSinkKey), 200},
		{"two signatures", deliveryBody, signed(deliveryBody, 0, otherSecret, signingSecret), 200},
		{"no key", deliveryBody, header("Authorization", ""), 401},
		{"an empty key", deliveryBody, header("Authorization", "Bearer "), 401},
		{"part of the key", deliveryBody, header("Authorization", "Bearer "+sinkKey[:10]), 401},
		{"the key without its scheme", deliveryBody, header("Authorization", sinkKey), 401},
		{"no signature", deliveryBody, header("Webhook-Signature", ""), 401},
		{"another secret", deliveryBody, signed(deliveryBody, 0, otherSecret), 401},
		{"another body's signature", deliveryBody, signed("{}", 0, signingSecret), 401},
		{"an old signature", deliveryBody, signed(deliveryBody, time.Hour, signingSecret), 401},
		{"a GET", deliveryBody, func(r *http.Request) { r.Method = http.MethodGet }, 405},
		{"broken JSON", `{"id":`, asIs, 400},
		{"another version", `{"contract_version":"v2","id":"p1"}`, asIs, 422},
		{"a huge body", strings.Repeat(" ", 2<<20) + deliveryBody, asIs, 413},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			var got *client.Proposal
			auth := client.Auth{Keys: []string{sinkKey + "\n", nextSinkKey}, SigningSecret: signingSecret}
			sink, err := client.SinkHandler(auth, func(_ context.Context, p *client.Proposal) (string, error) {
				got = p
				return "review-1", nil
			})
			must(t, err)
			r, w := signedDelivery(t, tt.body), httptest.NewRecorder()
			tt.change(r)
			sink.ServeHTTP(w, r)

			equal(t, "status", w.Code, tt.want)
			equal(t, "received", got != nil, tt.want == 200)
			if got != nil {
				equal(t, "reply", w.Body.String(), `{"host_ref":"review-1"}`+"\n")
				equal(t, "payload", string(got.Payload), `{"z":9007199254740993,"a":1.10}`)
			}
		})
	}
}

func TestSinkHandlerKeepsItsFailureToItself(t *testing.T) {
	t.Parallel()
	sink, err := client.SinkHandler(client.Auth{Keys: []string{sinkKey}}, func(context.Context, *client.Proposal) (string, error) {
		return "", errors.New("the table private_orders is locked")
	})
	must(t, err)
	w := httptest.NewRecorder()
	sink.ServeHTTP(w, signedDelivery(t, deliveryBody))

	equal(t, "status", w.Code, 500)
	equal(t, "the reply quotes the cause", strings.Contains(w.Body.String(), "private_orders"), false)
}

func TestSinkHandlerRefusesToStartUnguarded(t *testing.T) {
	t.Parallel()
	for name, auth := range map[string]client.Auth{
		"no keys":         {},
		"an empty key":    {Keys: []string{sinkKey, " \n"}},
		"a broken secret": {Keys: []string{sinkKey}, SigningSecret: "whsec_not base64"},
		"a blank secret":  {Keys: []string{sinkKey}, SigningSecret: "\n"},
	} {
		if _, err := client.SinkHandler(auth, nil); err == nil {
			t.Errorf("%s: got a handler", name)
		}
	}
}
