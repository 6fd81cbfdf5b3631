package hostcall

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/strictjson"
)

const (
	blank = "[redacted]"

	// minKeyStump is the shortest start of a key that is blanked where a reply breaks off.
	minKeyStump = 4
)

// Govern has only the hashes of the keys that it makes, so it knows them by their
// form: a prefix and 43 characters, or fewer where a reply breaks off.
var ownKey, ownKeyStump = func() (whole, stump *regexp.Regexp) {
	var roles []string
	for _, role := range govern.Roles {
		roles = append(roles, string(role))
	}
	prefix := "gov_(?:" + strings.Join(roles, "|") + ")_"
	return regexp.MustCompile(prefix + `[\w-]{43}`), regexp.MustCompile(prefix + `[\w-]+$`)
}()

// unescaper undoes the escapes that JSON, JSON within JSON, URLs and HTML have for
// printable ASCII, which is all that a key can hold. Each encoder escapes its own choice.
var unescaper = func() *strings.Replacer {
	pairs := []string{`\\/`, "/", `\/`, "/", "&amp;", "&", "&quot;", `"`, "&lt;", "<", "&gt;", ">"}
	for c := ' '; c <= '~'; c++ {
		for _, form := range []string{`\\u%04x`, `\\u%04X`, `\u%04x`, `\u%04X`, "%%%x", "%%%X", "&#x%x;", "&#x%X;", "&#%d;", "&#%03d;"} {
			pairs = append(pairs, fmt.Sprintf(form, c), string(c))
		}
	}
	return strings.NewReplacer(pairs...)
}()

// Redactor finds a host's secrets, and any key that Govern made, in what the host
// sends, however an error page has spelt them.
type Redactor struct{ spellings [][]byte }

// NewRedactor returns the redactor for a host's keys and signing secrets.
func NewRedactor(secrets ...string) Redactor {
	var spellings []string
	for _, secret := range secrets {
		secret = strings.TrimPrefix(secret, SigningSecretPrefix)
		plainJSON := strictjson.Quote(secret)
		htmlSafeJSON, _ := json.Marshal(secret) // a string always encodes
		spellings = append(spellings,
			secret, string(plainJSON[1:len(plainJSON)-1]), string(htmlSafeJSON[1:len(htmlSafeJSON)-1]),
			url.QueryEscape(secret), url.PathEscape(secret), html.EscapeString(secret),
			base64.RawStdEncoding.EncodeToString([]byte(secret)),
		)
	}
	// The longest go first, since one key can be the start of another.
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var r Redactor
	for _, spelling := range slices.Compact(spellings) {
		if spelling != "" {
			r.spellings = append(r.spellings, []byte(spelling))
		}
	}
	return r
}

// Finds reports whether text holds a secret.
func (r Redactor) Finds(text []byte) bool { return r.findsAsIs(text) || r.findsAsIs(unescape(text)) }

func (r Redactor) findsAsIs(text []byte) bool {
	return ownKey.Match(text) || slices.ContainsFunc(r.spellings, func(spelling []byte) bool { return bytes.Contains(text, spelling) })
}

// blank returns text without its secrets. If escapes disguise one, the rest loses its escapes too.
func (r Redactor) blank(text []byte) []byte {
	text = r.blankAsIs(text)
	if plain := unescape(text); r.findsAsIs(plain) {
		return r.blankAsIs(plain)
	}
	return text
}

func (r Redactor) blankAsIs(text []byte) []byte {
	if !r.findsAsIs(text) {
		return text
	}
	for _, spelling := range r.spellings {
		text = bytes.ReplaceAll(text, spelling, []byte(blank))
	}
	return ownKey.ReplaceAllLiteral(text, []byte(blank))
}

func unescape(text []byte) []byte {
	if !bytes.ContainsAny(text, `\%&`) {
		return text
	}
	return []byte(unescaper.Replace(string(text)))
}

// Excerpt returns the start of a reply as storable text. Secrets are blanked
// before it is cut, so that the cut cannot leave half of one.
func (r Redactor) Excerpt(reply Reply) string {
	if reply.Failure == Undecodable {
		return "[" + string(Undecodable) + "]"
	}
	body := r.blankReply(reply)
	text := strings.ReplaceAll(strings.ToValidUTF8(string(body[:min(len(body), govern.MaxReplyBytes)]), "\uFFFD"), "\x00", "\uFFFD")
	return strings.ToValidUTF8(text[:min(len(text), govern.MaxReplyBytes)], "")
}

func (r Redactor) blankReply(reply Reply) []byte {
	body := r.blank(reply.Body)
	if reply.Whole {
		return body
	}
	for _, spelling := range r.spellings {
		for length := len(spelling) - 1; length >= minKeyStump; length-- {
			if kept, found := bytes.CutSuffix(body, spelling[:length]); found {
				return slices.Concat(kept, []byte(blank))
			}
		}
	}
	return ownKeyStump.ReplaceAllLiteral(body, []byte(blank))
}

// Detail returns what a host sent with a fact or a receipt, without its secrets.
func (r Redactor) Detail(d govern.Detail) govern.Detail {
	d.HostRef, d.Reason = string(r.blank([]byte(d.HostRef))), string(r.blank([]byte(d.Reason)))
	for _, value := range []*jsontext.Value{&d.Actor, &d.Evidence, &d.Extra} {
		if !r.Finds(*value) {
			continue
		}
		if *value = r.blank(*value); !value.IsValid() {
			*value = jsontext.Value(`{"redacted":true}`)
		}
	}
	return d
}
