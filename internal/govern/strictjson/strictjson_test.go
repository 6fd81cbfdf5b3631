package strictjson_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

type sample struct {
	Text   *string           `json:"text"`
	Number float64           `json:"number"`
	Count  int64             `json:"count"`
	Flag   bool              `json:"flag"`
	List   *[]string         `json:"list"`
	Inner  *sample           `json:"inner"`
	Object strictjson.Object `json:"object"`
	Raw    jsontext.Value    `json:"raw"`
}

func read(text string) error {
	return strictjson.Unmarshal([]byte(text), new(sample), json.RejectUnknownMembers(true))
}

func brackets(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestUnmarshalSaysWhereTextIsBroken(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		``:                              "unexpected end of input at line 1, column 1 (byte 0)",
		`{} x`:                          "column 4 (byte 3)",
		"{\r\n\"text\":\"退款\" x}":       "line 2, column 13 (byte 19)",
		`{"flag":true,}`:                "line 1",
		`{"text":"\ud83d"}`:             "column 10",
		"{\"raw\":\"\xff\"}":            "column 9",
		`{"flag":true,"flag":true}`:     `duplicate key "flag" at line 1, column 14`,
		`{"raw":[{"a":1,"\u0061":1}]}`:  `duplicate key "raw.0.a"`,
		`{"object":{"a":1,"a":1}}`:      `duplicate key "object.a"`,
		`{"object":{"a":`:               "unexpected end of input",
		`{"text":1,"raw":nul}`:          "line 1",
		`{"raw":` + brackets(100) + `}`: "nesting deeper than 100 levels at line 1, column 107",
	} {
		broken, ok := errors.AsType[*strictjson.SyntaxError](read(text))
		if !ok || !strings.Contains(broken.Error(), want) {
			t.Errorf("%.40q: got %v, want a syntax error with %q", text, read(text), want)
		}
	}
}

func TestDepthCountsOnlyNesting(t *testing.T) {
	t.Parallel()
	for _, raw := range []string{
		brackets(strictjson.MaxDepth - 1),
		"[" + strings.Repeat("[],", 500) + "[]]",
		`["\\","\"` + strings.Repeat("[", 500) + `"]`,
	} {
		if err := read(`{"raw":` + raw + `}`); err != nil {
			t.Errorf("%.40s: %v", raw, err)
		}
	}
}

func TestUnmarshalNamesAWrongFieldAndNeverItsValue(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		`"secret"`:                    " must be a JSON object",
		`{"text":1}`:                  "text must be a string",
		`{"number":"secret"}`:         "number must be a number",
		`{"count":1.5}`:               "count must be a whole number within range",
		`{"flag":"secret"}`:           "flag must be true or false",
		`{"list":"secret"}`:           "list must be an array",
		`{"inner":{"list":["a",1]}}`:  "inner.list.1 must be a string",
		`{"inner":[]}`:                "inner must be a JSON object",
		`{"object":["secret"]}`:       "object must be a JSON object",
		`{"inner":{"Text":"secret"}}`: "inner.Text is not a known field; check its spelling, or remove it",
	} {
		if wrong, ok := errors.AsType[*strictjson.FieldError](read(text)); !ok || wrong.Error() != want {
			t.Errorf("%s: got %v, want %q", text, read(text), want)
		}
	}
}

func TestObjectKeepsOrderAndValuesAsWritten(t *testing.T) {
	t.Parallel()
	var object strictjson.Object
	text := []byte(`{"z":9007199254740993,"a":1.10,"gone":null,"o":{"b": "\u00e9\/", "a":1e400}}`)
	if err := strictjson.Unmarshal(text, &object); err != nil {
		t.Fatal(err)
	}
	clear(text) // the object must hold copies

	edited := object.Without("gone")
	edited.Set("a", jsontext.Value("2.0"))
	edited.Set(`"`, strictjson.Quote("\n"))

	if got, want := string(edited.JSON()), `{"z":9007199254740993,"a":2.0,"o":{"b": "\u00e9\/", "a":1e400},"\"":"\n"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if string(object.Get("a")) != "1.10" || object.Get("missing") != nil {
		t.Errorf("the original is now %s", object.JSON())
	}
	if !strictjson.Present(object.Get("z")) || strictjson.Present(object.Get("gone")) || strictjson.Present(nil) {
		t.Error("only a value that is given and not null is present")
	}
}

func TestMarshalKeepsRawValuesAndWritesTimesOneWay(t *testing.T) {
	t.Parallel()
	at := time.Date(2027, 1, 2, 17, 30, 0, 999, time.FixedZone("", 8*3600))
	got, err := strictjson.Marshal([]any{jsontext.Value(`{"z":1.10,"a":"\u00e9<"}`), at, &at, "a\xff"})
	want := `[{"z":1.10,"a":"\u00e9<"},"2027-01-02T09:30:00.000Z","2027-01-02T09:30:00.000Z","a` + "\uFFFD" + `"]`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestClipAndText(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{strictjson.Clip("退款單", 3), "退款單"},
		{strictjson.Clip("退款單", 2), "退款…"},
		{strictjson.Text(jsontext.Value(`"\u00e9"`)), "é"},
		{strictjson.Text(jsontext.Value(`1.10`)), "1.10"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
