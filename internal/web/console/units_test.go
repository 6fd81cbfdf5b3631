package console

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tonetify/govern/internal/usecase/status"
)

func TestExcerptKeepsWhatWasWritten(t *testing.T) {
	t.Parallel()
	e, err := excerptOf(jsontext.Value(` {"z":1280.00, "\u0061":[1E3,{},[ ],{"b":null}],"c":"\u00e9"}`))
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for _, line := range e.Lines {
		got.WriteString("\n" + line.Indent + line.Name + line.Value + line.Comma)
	}
	const want = `
{
  "z"1280.00,
  "\u0061"[
    1E3,
    {},
    [],
    {
      "b"null
    }
  ],
  "c""\u00e9"
}`
	if got.String() != want || e.Shortened {
		t.Errorf("got %s, shortened %t; want %s", &got, e.Shortened, want)
	}
}

func TestReveal(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"退款\tשלום\r\nمی\u200cشود 👩\u200d💻": "退款\tשלום\nمی\u200cشود 👩\u200d💻",
		"100\u202e00.1\u2069":            "100[U+202E]00.1[U+2069]",
		"a\rb\u2028\u3164\U000e0041\x7f": "a[U+000D]b[U+2028][U+3164][U+E0041][U+007F]",
	} {
		if got := string(reveal(text)); got != want {
			t.Errorf("reveal(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestAChartShowsOneFailureAmongThousands(t *testing.T) {
	t.Parallel()
	c := chartOf(status.Day{23: {Delivered: 9999, Failed: 1}})
	if c.Delivered != "M231 4h8v96h-8z" || c.Failed != "M231 1h8v3h-8z" {
		t.Errorf("got the paths %q and %q", c.Delivered, c.Failed)
	}
}
