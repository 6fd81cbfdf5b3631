package strictjson

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// TimeLayout is how every time is written: RFC 3339 in UTC, to the millisecond.
const TimeLayout = "2006-01-02T15:04:05.000Z"

var encoding = json.JoinOptions(
	jsontext.PreserveRawStrings(true),
	jsontext.AllowInvalidUTF8(true), // a message may quote a header or a query, which can hold any bytes
	json.WithMarshalers(json.MarshalToFunc(func(enc *jsontext.Encoder, t time.Time) error {
		return enc.WriteToken(jsontext.String(t.UTC().Format(TimeLayout)))
	})),
)

// Marshal encodes v. Raw values keep their key order, digits and escapes.
func Marshal(v any) ([]byte, error) { return json.Marshal(v, encoding) }

// Quote returns text as a JSON string.
func Quote(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 is reported, but also replaced
	return quoted
}

// Present reports whether a raw value was given and is not null.
func Present(value jsontext.Value) bool { return len(value) > 0 && value.Kind() != jsontext.KindNull }

// Text returns a string's content, and any other value as its JSON.
func Text(value jsontext.Value) string {
	if text, err := jsontext.AppendUnquote(nil, value); err == nil {
		return string(text)
	}
	return string(value)
}
