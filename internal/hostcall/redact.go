package hostcall

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"slices"
	"strings"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/strictjson"
)

const (
	blank = "[redacted]"

	// minKeyStump is the shortest start of a key that is blanked where a reply breaks off.
	minKeyStump = 4
)

// Redactor finds a host's secrets in what the host sends back, however an error page has spelt them.
type Redactor struct{ spellings [][]byte }

// NewRedactor returns the redactor for a target's secrets, and for any other keys of its host.
func NewRedactor(to Target, otherKeys ...string) Redactor {
	secrets := append([]string{to.Key}, otherKeys...)
	for _, signing := range to.SigningSecrets {
		secrets = append(secrets, strings.TrimPrefix(signing.Secret, SigningSecretPrefix))
	}
	var spellings []string
	for _, secret := range secrets {
		plainJSON := strictjson.Quote(secret)
		htmlSafeJSON, _ := json.Marshal(secret) // a string always encodes
		inJSON := string(plainJSON[1 : len(plainJSON)-1])
		spellings = append(spellings,
			secret, inJSON, string(htmlSafeJSON[1:len(htmlSafeJSON)-1]),
			strings.ReplaceAll(inJSON, "/", `\/`), strings.ReplaceAll(inJSON, "+", `\u002B`),
			url.QueryEscape(secret), url.PathEscape(secret), html.EscapeString(secret),
			base64.RawStdEncoding.EncodeToString([]byte(secret)),
		)
	}
	slices.Sort(spellings)
	var r Redactor
	for _, spelling := range slices.Compact(spellings) {
		r.spellings = append(r.spellings, []byte(spelling))
	}
	return r
}

// Finds reports whether text holds a secret.
func (r Redactor) Finds(text []byte) bool {
	return slices.ContainsFunc(r.spellings, func(spelling []byte) bool { return bytes.Contains(text, spelling) })
}

// Excerpt returns the start of a reply as storable text. Secrets are blanked
// before it is cut, so that the cut cannot leave half of one.
func (r Redactor) Excerpt(reply Reply) string {
	body := reply.Body
	for _, spelling := range r.spellings {
		if bytes.Contains(body, spelling) {
			body = bytes.ReplaceAll(body, spelling, []byte(blank))
		}
	}
	if !reply.Whole {
		body = r.withoutStump(body)
	}
	text := strings.ReplaceAll(strings.ToValidUTF8(string(body[:min(len(body), govern.MaxReplyBytes)]), "\uFFFD"), "\x00", "\uFFFD")
	return strings.ToValidUTF8(text[:min(len(text), govern.MaxReplyBytes)], "")
}

func (r Redactor) withoutStump(body []byte) []byte {
	for _, spelling := range r.spellings {
		for length := len(spelling) - 1; length >= minKeyStump; length-- {
			if kept, found := bytes.CutSuffix(body, spelling[:length]); found {
				return slices.Concat(kept, []byte(blank))
			}
		}
	}
	return body
}
