package hostcall

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/secret"
)

const awkwardKey = `key/with+marks&"=0123`

func TestExcerptBlanksEachSpellingOfASecret(t *testing.T) {
	t.Parallel()
	redactor := NewRedactor(awkwardKey, "whsec_c2lnbmluZy1zZWNyZXQ=")
	for _, spelling := range []string{
		awkwardKey,
		`key/with+marks&\"=0123`,
		`key/with+marks\u0026\"=0123`,
		`key\/with+marks&\"=0123`,
		`key%2Fwith%2Bmarks%26%22%3D0123`,
		`key/with+marks&amp;&#34;=0123`,
		`key/with\u002Bmarks\u0026\u0022\u003d0123`,
		`key\\/with+marks&\\u0022=0123`,
		`key&#x2F;with+marks&amp;&quot;&#61;0123`,
		`key/with%2bmarks%26%22%3d0123`,
		secret.NewToken("gov_host_"),
		secret.NewToken("gov_admin_"),
		`a2V5L3dpdGgrbWFya3MmIj0wMTIz`,
		`c2lnbmluZy1zZWNyZXQ=`,
	} {
		body := []byte("<" + spelling + "|" + spelling + ">")
		if got := redactor.Excerpt(Reply{Body: body, Whole: true}); got != "<[redacted]|[redacted]>" || !redactor.Finds(body) {
			t.Errorf("%s is kept as %s", spelling, got)
		}
	}
	if redactor.Finds([]byte("key/with gov_host_name gov_uk_a_name_that_is_long_enough_to_pass_for_a_key_of_ours")) {
		t.Error("it finds a secret where there is none")
	}
}

func TestExcerptKeepsNoPartOfAKeyAtACut(t *testing.T) {
	t.Parallel()
	redactor := NewRedactor(awkwardKey)
	for kept := minKeyStump; kept < len(awkwardKey); kept++ {
		for _, reply := range []Reply{
			{Body: []byte(strings.Repeat(".", govern.MaxReplyBytes-kept) + awkwardKey), Whole: true},
			{Body: []byte("..." + awkwardKey[:kept])},
			{Body: []byte("...gov_host_" + strings.Repeat("A", kept))},
		} {
			if got := strings.TrimLeft(redactor.Excerpt(reply), "."); !strings.HasPrefix(blank, got) {
				t.Errorf("a cut after %d bytes of the key leaves %q", kept, got)
			}
		}
	}
}

func TestExcerptIsShortStorableText(t *testing.T) {
	t.Parallel()
	redactor := NewRedactor(awkwardKey)
	for _, unit := range []string{"x", "退", "\x00", "a\xff"} {
		got := redactor.Excerpt(Reply{Body: []byte(strings.Repeat(unit, 5000)), Whole: true})
		if !utf8.ValidString(got) || strings.ContainsRune(got, 0) || len(got) > 2048 || len(got) <= 2048-utf8.UTFMax {
			t.Errorf("%q gives %d bytes: %.20q", unit, len(got), got)
		}
	}
}

func TestAKeyThatStartsWithAnotherIsBlankedWhole(t *testing.T) {
	t.Parallel()
	if got := NewRedactor(awkwardKey, awkwardKey+"-next").Excerpt(Reply{Body: []byte(awkwardKey + "-next"), Whole: true}); got != blank {
		t.Errorf("got %q", got)
	}
}

func TestDetailStaysJSONWithoutItsSecrets(t *testing.T) {
	t.Parallel()
	got := NewRedactor("1234567890123456").Detail(govern.Detail{
		Actor: []byte(`"\u00e9\/"`), Evidence: []byte(`{"key":"1234567890123456","n":1.10}`), Extra: []byte(`{"key":1234567890123456}`),
	})
	if all := string(got.Actor) + string(got.Evidence) + string(got.Extra); all != `"\u00e9\/"{"key":"[redacted]","n":1.10}{"redacted":true}` {
		t.Errorf("got %s", all)
	}
}
