package govern

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

// ProposalRequest is a well-formed request to create a proposal. Whether its
// profile allows it now is for [Profile.Admit] to say.
type ProposalRequest struct {
	Substance
	IdempotencyKey string
	Title          string
	Metadata       jsontext.Value
	ExpiresAt      *time.Time
	ExpiresIn      *float64 // seconds
}

// ReadProposal reads the body of a create, and its Idempotency-Key header.
func ReadProposal(key Key, body []byte, headerKey string) (*ProposalRequest, error) {
	var sent struct {
		Profile         strictjson.ID  `json:"bot_profile_id"`
		Kind            string         `json:"kind"`
		IdempotencyKey  strictjson.ID  `json:"idempotency_key"`
		RuntimeContext  sentContext    `json:"runtime_context"`
		Display         jsontext.Value `json:"display"`
		Payload         jsontext.Value `json:"payload"`
		ContextSnapshot jsontext.Value `json:"context_snapshot"`
		ReviewPayload   jsontext.Value `json:"review_payload"`
		Metadata        jsontext.Value `json:"metadata"`
		ExpiresAt       jsontext.Value `json:"expires_at"`
		ExpiresIn       *float64       `json:"expires_in"`
	}
	err := Decode(body, &sent)
	if err = cmp.Or(err, CheckName("bot_profile_id", string(sent.Profile)), CheckName("kind", sent.Kind)); err != nil {
		return nil, err
	}
	r := &ProposalRequest{Substance: Substance{Kind: sent.Kind, Profile: string(sent.Profile)}, ExpiresIn: sent.ExpiresIn}
	var errs [9]error
	r.IdempotencyKey, errs[0] = idempotencyKey(headerKey, string(sent.IdempotencyKey))
	r.RuntimeContext, errs[1] = sent.RuntimeContext.resolve(key)
	r.Display, errs[2] = objectOrEmpty("display", sent.Display)
	r.Title, errs[3] = readTitle(r.Display)
	r.Payload, errs[4] = objectOrEmpty("payload", sent.Payload)
	r.ContextSnapshot, errs[5] = objectOrEmpty("context_snapshot", sent.ContextSnapshot)
	r.ReviewPayload, errs[6] = objectOrEmpty("review_payload", sent.ReviewPayload)
	r.Metadata, errs[7] = objectOrEmpty("metadata", sent.Metadata)
	r.ExpiresAt, errs[8] = optionalTime("expires_at", sent.ExpiresAt)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	if r.ExpiresAt != nil && r.ExpiresIn != nil {
		return nil, Invalid("expires_in", "cannot be sent with expires_at; choose one")
	}
	return r, nil
}

func readTitle(display jsontext.Value) (string, error) {
	var fields struct {
		Title string `json:"title"`
	}
	if err := decode(display, "display", &fields); err != nil {
		return "", err
	}
	if strings.TrimSpace(fields.Title) == "" {
		return "", Invalid("display.title", "is required")
	}
	return fields.Title, nil
}

// Fingerprint equals the stored proposal's exactly when this request is a replay of it.
func (r *ProposalRequest) Fingerprint() ([]byte, error) {
	return fingerprint(r.Substance, r.Metadata, r.askedExpiry())
}

// askedExpiry spells the expiry as requested: a replayed expires_in gives a later time, yet asks for the same.
func (r *ProposalRequest) askedExpiry() string {
	switch {
	case r.ExpiresAt != nil:
		return r.ExpiresAt.Format(time.RFC3339Nano)
	case r.ExpiresIn != nil:
		return strconv.FormatFloat(*r.ExpiresIn, 'g', -1, 64)
	}
	return ""
}

func (r *ProposalRequest) expiry(policy Policy, now time.Time) (time.Time, error) {
	if r.ExpiresAt == nil {
		lifetime, err := lifetime("expires_in", *cmp.Or(r.ExpiresIn, &policy.ExpiresIn))
		return now.Add(lifetime), err
	}
	switch at := r.ExpiresAt.Truncate(time.Millisecond); {
	case !at.After(now):
		return at, Invalid("expires_at", "is in the past")
	case at.Sub(now) > MaxLifetime:
		return at, Invalid("expires_at", "is over a year away")
	default:
		return at, nil
	}
}

func lifetime(field string, seconds float64) (time.Duration, error) {
	if seconds < time.Millisecond.Seconds() || seconds > MaxLifetime.Seconds() {
		return 0, Invalid(field, "must be a number of seconds above 0 and within a year")
	}
	return time.Duration(seconds * float64(time.Second)).Round(time.Millisecond), nil
}
