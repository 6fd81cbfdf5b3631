package sinkcheck_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const (
	key           = "the-key-of-the-sink-under-test"
	signingSecret = "whsec_c2lnbmluZy1zZWNyZXQtb2YtdGhpcy1zaW5r"
)

// A flaw is one way in which a sink is broken.
type flaw string

const (
	sound              flaw = "sound"
	numbersItsRecords  flaw = "gives a number as host_ref"
	keysByTenantAndKey flaw = "finds records by tenant and key"

	redirects          flaw = "redirects"
	echoesKey          flaw = "fails, and echoes the key"
	namesNoRecord      flaw = "returns no host_ref"
	keyIsOptional      flaw = "checks the key only if there is one"
	crashesWithoutKey  flaw = "crashes without a key"
	takesAnyKey        flaw = "takes any key"
	signatureOptional  flaw = "checks the signature only if there is one"
	takesAnySignature  flaw = "takes any signature"
	ignoresTimestamp   flaw = "ignores the timestamp"
	readsOneSignature  flaw = "reads only the first signature"
	storesEveryCopy    flaw = "stores every copy"
	refusesRepeats     flaw = "refuses a repeat"
	looksThenInserts   flaw = "looks, then inserts"
	oneRefForAll       flaw = "has one host_ref for all"
	keysByKeyAlone     flaw = "finds records by key alone"
	refusesNewFields   flaw = "refuses an unknown field"
	refusesNewInside   flaw = "refuses an unknown field in runtime_context"
	storesThreeByteUTF flaw = "cannot store four-byte characters"
	limitsBodyTo1MiB   flaw = "limits the body to 1 MiB"
	hangsOnLargeBody   flaw = "hangs on a large body"
)

type sink struct {
	flaw flaw

	mu      sync.Mutex
	records map[string]int
	made    int
	bodies  []string
	// racers lets looksThenInserts lose its race every time.
	racers chan struct{}
}

func newSink(f flaw) *sink {
	return &sink{flaw: f, records: map[string]int{}, racers: make(chan struct{})}
}

type delivery struct {
	ID             string `json:"id"`
	IdempotencyKey string `json:"idempotency_key"`
	AddedLater     any    `json:"added_later"`
	RuntimeContext struct {
		Tenant     string `json:"host_organization_slug"`
		AddedLater any    `json:"added_later"`
	} `json:"runtime_context"`
}

func (s *sink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	s.bodies = append(s.bodies, string(body))
	s.mu.Unlock()
	var d delivery
	unreadable := json.Unmarshal(body, &d) != nil
	large := len(body) > 1<<20

	switch {
	case s.flaw == redirects:
		http.Redirect(w, r, "/login", http.StatusFound)
	case s.flaw == echoesKey:
		http.Error(w, "\x1b[2J"+r.Header.Get("Authorization"), http.StatusInternalServerError)
	case s.flaw == crashesWithoutKey && r.Header["Authorization"] == nil:
		w.WriteHeader(http.StatusInternalServerError)
	case !s.knowsKey(r.Header) || !s.trustsSignature(r.Header, body):
		w.WriteHeader(http.StatusUnauthorized)
	case unreadable,
		s.flaw == refusesNewFields && d.AddedLater != nil,
		s.flaw == refusesNewInside && d.RuntimeContext.AddedLater != nil,
		s.flaw == storesThreeByteUTF && strings.ContainsFunc(string(body), func(r rune) bool { return r > 0xFFFF }),
		s.flaw == limitsBodyTo1MiB && large:
		w.WriteHeader(http.StatusBadRequest)
	case s.flaw == hangsOnLargeBody && large:
		<-r.Context().Done()
	default:
		s.store(w, d)
	}
}

func (s *sink) knowsKey(header http.Header) bool {
	if header["Authorization"] == nil {
		return s.flaw == keyIsOptional
	}
	return s.flaw == takesAnyKey || header.Get("Authorization") == "Bearer "+key
}

func (s *sink) trustsSignature(header http.Header, body []byte) bool {
	verifier, _ := webhooks.NewWebhook(signingSecret)
	signatures := strings.Fields(header.Get("Webhook-Signature"))
	switch {
	case len(signatures) == 0:
		return s.flaw == signatureOptional
	case s.flaw == ignoresTimestamp:
		return verifier.VerifyIgnoringTimestamp(body, header) == nil
	case s.flaw == readsOneSignature:
		header.Set("Webhook-Signature", signatures[0])
	}
	return s.flaw == takesAnySignature || verifier.Verify(body, header) == nil
}

func (s *sink) store(w http.ResponseWriter, d delivery) {
	name := d.ID
	switch s.flaw {
	case keysByKeyAlone:
		name = d.IdempotencyKey
	case keysByTenantAndKey:
		name = d.RuntimeContext.Tenant + "/" + d.IdempotencyKey
	case oneRefForAll:
		name = ""
	default:
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	number, known := s.records[name]
	if !known && s.flaw == looksThenInserts {
		s.mu.Unlock()
		select {
		case s.racers <- struct{}{}:
		case <-s.racers:
		case <-time.After(100 * time.Millisecond):
		}
		s.mu.Lock()
	}
	if !known || s.flaw == storesEveryCopy {
		s.made++
		number, s.records[name] = s.made, s.made
	}

	switch {
	case known && s.flaw == refusesRepeats:
		w.WriteHeader(http.StatusConflict)
	case s.flaw == namesNoRecord:
		w.WriteHeader(http.StatusNoContent)
	case s.flaw == numbersItsRecords:
		fmt.Fprintf(w, `{"host_ref":%d}`, number)
	default:
		fmt.Fprintf(w, `{"host_ref":"record-%d"}`, number)
	}
}
