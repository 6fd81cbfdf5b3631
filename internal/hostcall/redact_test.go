package hostcall

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tonetify/govern/internal/govern"
)

const awkwardKey = `key/with+marks&"=0123`

func TestExcerptBlanksEachSpellingOfASecret(t *testing.T) {
	t.Parallel()
	redactor := NewRedactor(Target{Key: awkwardKey, SigningSecrets: []SigningSecret{{Secret: "whsec_c2lnbmluZy1zZWNyZXQ="}}})
	for _, spelling := range []string{
		awkwardKey,
		`key/with+marks&\"=0123`,
		`key/with+marks\u0026\"=0123`,
		`key\/with+marks&\"=0123`,
		`key%2Fwith%2Bmarks%26%22%3D0123`,
		`key/with+marks&amp;&#34;=0123`,
		`a2V5L3dpdGgrbWFya3MmIj0wMTIz`,
		`c2lnbmluZy1zZWNyZXQ=`,
	} {
		body := []byte("<" + spelling + "|" + spelling + ">")
		if got := redactor.Excerpt(Reply{Body: body, Whole: true}); got != "<[redacted]|[redacted]>" || !redactor.Finds(body) {
			t.Errorf("%s is kept as %s", spelling, got)
		}
	}
	if redactor.Finds([]byte("key/with")) {
		t.Error("it finds a secret where there is none")
	}
}

func TestExcerptKeepsNoPartOfAKeyAtACut(t *testing.T) {
	t.Parallel()
	redactor := NewRedactor(Target{Key: awkwardKey})
	for kept := minKeyStump; kept < len(awkwardKey); kept++ {
		for _, reply := range []Reply{
			{Body: []byte(strings.Repeat(".", govern.MaxReplyBytes-kept) + awkwardKey), Whole: true},
			{Body: []byte("..." + awkwardKey[:kept])},
		} {
			if got := strings.TrimLeft(redactor.Excerpt(reply), "."); !strings.HasPrefix(blank, got) {
				t.Errorf("a cut after %d bytes of the key leaves %q", kept, got)
			}
		}
	}
}

func TestExcerptIsShortStorableText(t *testing.T) {
	t.Parallel()
	redactor := NewRedactor(Target{Key: awkwardKey})
	for _, unit := range []string{"x", "退", "\x00", "a\xff"} {
		got := redactor.Excerpt(Reply{Body: []byte(strings.Repeat(unit, 5000)), Whole: true})
		if !utf8.ValidString(got) || strings.ContainsRune(got, 0) || len(got) > 2048 || len(got) <= 2048-utf8.UTFMax {
			t.Errorf("%q gives %d bytes: %.20q", unit, len(got), got)
		}
	}
}
