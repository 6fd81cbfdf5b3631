package govern

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

// SinkBinding names the binding that proposals are delivered to.
const SinkBinding = "action_proposal_sink"

const (
	maxBindings      = 1000
	maxURLBytes      = 2048
	minHostKeyLength = 16
	maxHostKeyLength = 4096
)

// Binding is a capability with a URL and a credential.
type Binding struct {
	Name         string    `json:"name"`
	URL          string    `json:"url"`
	Version      string    `json:"version,omitempty"`
	CredentialID uuid.UUID `json:"credential_id"`
}

// BindingRequest is a binding as a registration gives it: with a CredentialID, or with APIKeyEnv.
type BindingRequest struct {
	Binding
	APIKeyEnv string
}

// Field names one of the binding's fields in its registration.
func (b Binding) Field(name string) string { return "capabilities." + b.Name + "." + name }

// readBindings returns the capabilities that have a URL, and strips each of where its key came from.
func readBindings(capabilities strictjson.Object) ([]BindingRequest, error) {
	var bindings []BindingRequest
	for i, member := range capabilities {
		if member.Value.Kind() != jsontext.KindBeginObject {
			continue
		}
		var fields strictjson.Object
		if err := decode(member.Value, "capabilities", &fields); err != nil {
			return nil, err
		}
		if address := fields.Get("url"); !strictjson.Present(address) || string(address) == `""` {
			continue
		}
		binding, err := readBinding(member)
		if err != nil {
			return nil, err
		}
		if bindings = append(bindings, binding); len(bindings) > maxBindings {
			return nil, Invalid("capabilities", "may have at most %d entries with a url", maxBindings)
		}
		capabilities[i].Value = fields.Without("api_key_env", "credential_id").JSON()
	}
	return bindings, nil
}

func readBinding(member strictjson.Member) (BindingRequest, error) {
	var sent struct {
		URL          string         `json:"url"`
		Version      jsontext.Value `json:"version"`
		APIKeyEnv    string         `json:"api_key_env"`
		CredentialID string         `json:"credential_id"`
	}
	err := cmp.Or(CheckName("a capability's name", member.Name), decode(member.Value, "capabilities."+member.Name, &sent))
	if err != nil {
		return BindingRequest{}, err
	}
	b := BindingRequest{Binding: Binding{Name: member.Name, URL: sent.URL}, APIKeyEnv: sent.APIKeyEnv}
	if !callable(b.URL) {
		return b, Invalid(b.Field("url"), "must be an absolute https URL of at most %d bytes, with no spaces and a valid port", maxURLBytes)
	}
	if (sent.APIKeyEnv == "") == (sent.CredentialID == "") {
		return b, Invalid("capabilities."+b.Name, "has a url, so it needs exactly one of api_key_env and credential_id")
	}
	if sent.CredentialID != "" {
		if b.CredentialID, err = uuid.Parse(sent.CredentialID); err != nil {
			return b, FieldErrorf(CodeCredentialRefused, b.Field("credential_id"), "is not the id of a credential")
		}
	}
	b.Version, err = ReadReference(b.Field("version"), sent.Version)
	return b, err
}

// callable asks more than url.Parse, which takes spaces, any port, and control characters in a fragment.
func callable(address string) bool {
	u, err := url.Parse(address)
	if err != nil || len(address) > maxURLBytes || strings.ContainsFunc(address, func(r rune) bool { return r <= ' ' || unicode.IsControl(r) }) {
		return false
	}
	_, portErr := strconv.ParseUint(cmp.Or(u.Port(), "443"), 10, 16)
	return portErr == nil && u.Hostname() != "" && (u.Scheme == "https" || u.Scheme == "http")
}

// ReadHostKey trims a host's key, which often comes from a file, and checks that it can be sent in a header.
func ReadHostKey(field, text string) (string, error) {
	key := strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	switch {
	case strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }):
		return "", FieldErrorf(CodeCredentialRefused, field, "must be one line of printable ASCII, since it is sent in a header")
	case len(key) < minHostKeyLength || len(key) > maxHostKeyLength:
		return "", FieldErrorf(CodeCredentialRefused, field, "must have %d to %d characters", minHostKeyLength, maxHostKeyLength)
	}
	return key, nil
}
