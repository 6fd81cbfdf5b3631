package govern

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

// alreadyChecked is for JSON that was read strictly when it came in. The search for
// a repeated key builds a map of all keys, which can take many times the text's size.
var alreadyChecked = jsontext.AllowDuplicateNames(true)

// Message is the body of a delivery.
type Message struct {
	ID             uuid.UUID `json:"id"`
	IdempotencyKey string    `json:"idempotency_key"`
	Host           string    `json:"host"`
	Substance
	PermitRequired bool      `json:"permit_required"`
	CreatedAt      time.Time `json:"created_at"`
	ExpiresAt      time.Time `json:"expires_at"`
}

// Substance is the part of a delivery that the agent chose.
type Substance struct {
	Kind            string         `json:"kind"`
	Profile         string         `json:"bot_profile_id"`
	RuntimeContext  RuntimeContext `json:"runtime_context"`
	Display         jsontext.Value `json:"display"`
	Payload         jsontext.Value `json:"payload"`
	ContextSnapshot jsontext.Value `json:"context_snapshot"`
	ReviewPayload   jsontext.Value `json:"review_payload"`
}

// Render returns the bytes that every attempt sends. The agent's objects are
// copied in as written, so each must be valid JSON.
func (m *Message) Render() []byte {
	quote := strictjson.Quote
	return strictjson.Object{
		{Name: "contract_version", Value: quote(ContractVersion)},
		{Name: "id", Value: quote(m.ID.String())},
		{Name: "idempotency_key", Value: quote(m.IdempotencyKey)},
		{Name: "status", Value: quote(string(StatusProposed))},
		{Name: "kind", Value: quote(m.Kind)},
		{Name: "host", Value: quote(m.Host)},
		{Name: "bot_profile_id", Value: quote(m.Profile)},
		{Name: "runtime_context", Value: m.RuntimeContext.render()},
		{Name: "display", Value: m.Display},
		{Name: "payload", Value: m.Payload},
		{Name: "context_snapshot", Value: m.ContextSnapshot},
		{Name: "review_payload", Value: m.ReviewPayload},
		{Name: "permit_required", Value: strconv.AppendBool(nil, m.PermitRequired)},
		{Name: "created_at", Value: quote(m.CreatedAt.UTC().Format(strictjson.TimeLayout))},
		{Name: "expires_at", Value: quote(m.ExpiresAt.UTC().Format(strictjson.TimeLayout))},
	}.JSON()
}

// Message parses the stored delivery.
func (c Content) Message() (*Message, error) {
	var m Message
	if err := json.Unmarshal(c.Body, &m, alreadyChecked); err != nil {
		return nil, fmt.Errorf("read a stored delivery: %w", err)
	}
	return &m, nil
}

// Fingerprint digests what a stored proposal asked for, to tell a replay from
// a reused key. It is worked out only when a key repeats, or before the content is removed.
func (c Content) Fingerprint(askedExpiry string) ([]byte, error) {
	m, err := c.Message()
	if err != nil {
		return nil, err
	}
	return fingerprint(m.Substance, c.Metadata, askedExpiry)
}

// Original is what is stored of the request that first used an idempotency key.
type Original struct {
	ID                uuid.UUID
	Content           Content
	AskedExpiry       string
	PrunedFingerprint []byte // nil until retention has emptied the content
}

// Repeats reports whether the request asks for just what the original did.
func (r *ProposalRequest) Repeats(original Original) (bool, error) {
	stored := original.PrunedFingerprint
	if stored == nil {
		m, err := original.Content.Message()
		if err != nil {
			return false, err
		}
		// Most replays are the same bytes again, and sorting a large object costs far more than reading it.
		if slices.EqualFunc(comparedParts(r.Substance, r.Metadata, r.askedExpiry()),
			comparedParts(m.Substance, original.Content.Metadata, original.AskedExpiry), bytes.Equal) {
			return true, nil
		}
		if stored, err = fingerprint(m.Substance, original.Content.Metadata, original.AskedExpiry); err != nil {
			return false, err
		}
	}
	asked, err := r.Fingerprint()
	return bytes.Equal(asked, stored), err
}

// Emptied returns the content without anything that the agent wrote but its names.
func (c Content) Emptied() (Content, error) {
	m, err := c.Message()
	if err != nil {
		return Content{}, err
	}
	empty := jsontext.Value("{}")
	m.Display, m.Payload, m.ContextSnapshot, m.ReviewPayload = empty, empty, empty, empty
	m.RuntimeContext.HostContext = withTenant(nil, m.RuntimeContext.HostTenant)
	return Content{Body: m.Render(), Metadata: empty}, nil
}

// fingerprint ignores spacing, key order and escapes, and compares numbers by
// their digits. Fingerprints are stored, so its input must never change shape.
func fingerprint(s Substance, metadata jsontext.Value, askedExpiry string) ([]byte, error) {
	digest := sha256.New()
	for _, part := range comparedParts(s, metadata, askedExpiry) {
		canonical, err := jsontext.AppendFormat(nil, part, jsontext.ReorderRawObjects(true), alreadyChecked)
		if err != nil {
			return nil, fmt.Errorf("fingerprint: %w", err)
		}
		digest.Write(canonical)
	}
	return digest.Sum(nil), nil
}

// comparedParts lists the JSON values in which a replay must agree with its original.
func comparedParts(s Substance, metadata jsontext.Value, askedExpiry string) [][]byte {
	return [][]byte{
		strictjson.Quote(s.Kind), strictjson.Quote(s.Profile), strictjson.Quote(askedExpiry),
		s.RuntimeContext.HostContext, s.Display, s.Payload, s.ContextSnapshot, s.ReviewPayload, metadata,
	}
}
