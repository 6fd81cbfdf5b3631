package govern

import (
	"bytes"
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

const registrationKind = "host_runtime_registration"

// Registration is a checked envelope.
type Registration struct {
	Host     string
	Profile  string
	Policy   Policy
	Bindings []BindingRequest
	Document []byte // the profile as it is shown, less the credential of each binding
}

// ReadRegistration reads an envelope in UTF-8, or in UTF-16 with a byte order mark.
func ReadRegistration(file []byte) (*Registration, error) {
	if len(file) > MaxRegistrationBytes {
		return nil, Errorf(CodeBodyTooLarge, "a registration may have at most %d MiB", MaxRegistrationBytes>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return nil, Errorf(CodeInvalidJSON, "not Unicode text: %v", err)
	}
	var sent struct {
		Kind            string            `json:"kind"`
		ContractVersion *string           `json:"contract_version"`
		Host            string            `json:"host"`
		Profile         strictjson.Object `json:"bot_profile"`
		Capabilities    strictjson.Object `json:"capabilities"`
	}
	var envelope strictjson.Object
	if err := cmp.Or(decode(data, "", &sent), decode(data, "", &envelope)); err != nil {
		return nil, err
	}
	var profile struct {
		ID strictjson.ID `json:"id"`
	}
	err = cmp.Or(
		refusePlaintextSecrets(data),
		checkWord(CodeInvalidRequest, "kind", sent.Kind, []string{registrationKind}),
		checkContractVersion(sent.ContractVersion),
		CheckName("host", sent.Host),
		decode(sent.Profile.JSON(), "bot_profile", &profile),
		CheckName("bot_profile.id", string(profile.ID)),
	)
	if err != nil {
		return nil, err
	}
	r := &Registration{Host: sent.Host, Profile: string(profile.ID)}
	if r.Policy, err = readPolicy(sent.Profile.Get("proposal_policy")); err != nil {
		return nil, err
	}
	if r.Bindings, err = readBindings(sent.Capabilities); err != nil {
		return nil, err
	}
	r.Document, err = r.document(envelope, sent.Profile, sent.Capabilities)
	return r, err
}

// document flattens the envelope into one profile. Whatever has no place there goes under "registration".
func (r *Registration) document(envelope, profile, capabilities strictjson.Object) ([]byte, error) {
	rest := envelope.Without("kind", "contract_version", "host", "bot_profile", "capabilities")
	for _, name := range []string{"demo", "rules", "knowledge"} {
		if inherited := rest.Get(name); !strictjson.Present(profile.Get(name)) && strictjson.Present(inherited) {
			profile.Set(name, inherited)
			rest = rest.Without(name)
		}
	}
	var displaced strictjson.Object
	for _, name := range []string{"host", "capabilities", "registration"} {
		if value := profile.Get(name); value != nil {
			displaced.Set(name, value)
		}
	}
	if displaced != nil {
		rest.Set("bot_profile", displaced.JSON())
	}
	policy, err := strictjson.Marshal(r.Policy)
	if err != nil {
		return nil, err
	}
	profile.Set("id", strictjson.WholeNumberAsString(profile.Get("id")))
	profile.Set("proposal_policy", policy)
	profile.Set("host", strictjson.Quote(r.Host))
	profile.Set("capabilities", capabilities.JSON())
	profile.Set("registration", rest.JSON())
	document := profile.JSON()
	err = document.Compact()
	return document, err
}

// SameDocument reports whether two stored profiles differ in nothing but key order and escapes.
func SameDocument(a, b []byte) bool {
	first, firstErr := jsontext.AppendFormat(nil, a, jsontext.ReorderRawObjects(true))
	second, secondErr := jsontext.AppendFormat(nil, b, jsontext.ReorderRawObjects(true))
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

// ShowProfile returns a stored profile with the credential_id of each binding. A tenant's key is shown
// neither that nor the URL: a host's endpoints serve all its tenants, and a URL can hold a secret.
func ShowProfile(document []byte, bindings []Binding, to Key) (jsontext.Value, error) {
	// Not strictjson: what was moved under "registration" may now nest past its limit.
	var profile, capabilities strictjson.Object
	if err := cmp.Or(json.Unmarshal(document, &profile), json.Unmarshal(profile.Get("capabilities"), &capabilities)); err != nil {
		return nil, err
	}
	for i, member := range capabilities {
		bound := FindBinding(bindings, member.Name)
		if bound == nil {
			continue
		}
		var capability strictjson.Object
		if err := json.Unmarshal(member.Value, &capability); err != nil {
			return nil, err
		}
		capability.Set("credential_id", strictjson.Quote(bound.CredentialID.String()))
		if to.Reach.HostTenant != "" {
			capability = capability.Without("url").Without("credential_id")
		}
		capabilities[i].Value = capability.JSON()
	}
	profile.Set("capabilities", capabilities.JSON())
	return profile.JSON(), nil
}
