package govern_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tonetify/govern/internal/govern"
)

// A pruned proposal keeps only its fingerprint, so a change here would refuse its replays.
func TestFingerprintIsTheDigestOfTheSortedContent(t *testing.T) {
	t.Parallel()
	members := make([]string, 100_000)
	for i := range members {
		members[i] = fmt.Sprintf(`"%05x":0`, i)
	}
	sorted := "{" + strings.Join(members, ",") + "}"
	slices.Reverse(members)
	for name, payload := range map[string]struct{ sent, sorted string }{
		"escapes and digits": {`{ "b": 1.50, "\u0061": ["\u00e9\/", 1e2], "\uff21":0, "😀":0 }`, `{"a":["é/",1e2],"b":1.50,"😀":0,"Ａ":0}`},
		"many keys":          {"{" + strings.Join(members, ",") + "}", sorted},
		"deep nesting": {
			strings.Repeat(`{"b":0,"a":`, 99) + "1" + strings.Repeat("}", 99),
			strings.Repeat(`{"a":`, 99) + "1" + strings.Repeat(`,"b":0}`, 99),
		},
		"a long array": {`{"a":[` + strings.Repeat(`{"y":1,"x":2},`, 50_000) + `0]}`, `{"a":[` + strings.Repeat(`{"x":2,"y":1},`, 50_000) + `0]}`},
	} {
		request, err := govern.ReadProposal(govern.Key{},
			[]byte(`{"bot_profile_id":"p","kind":"k","expires_in":60,"display":{"title":"t"},"payload":`+payload.sent+`}`), "key")
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		content := govern.Content{Body: (&govern.Message{Substance: request.Substance}).Render(), Metadata: request.Metadata}
		asked, askedErr := request.Fingerprint()
		stored, storedErr := content.Fingerprint("60")
		want := sha256.Sum256([]byte(`"k""p""60"{}{"title":"t"}` + payload.sorted + `{}{}{}`))
		if !bytes.Equal(asked, want[:]) || !bytes.Equal(stored, want[:]) {
			t.Errorf("%s: got %x (%v) and %x (%v), want %x", name, asked, askedErr, stored, storedErr, want)
		}
	}
}
