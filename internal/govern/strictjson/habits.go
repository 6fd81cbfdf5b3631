package strictjson

import (
	"bytes"
	"errors"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// ID is a string that many programs hold as a whole number. A word is not one:
// a number in its place is likely an enum's position, which means nothing here.
type ID string

// Habits is an option of Unmarshal that also reads what other languages write,
// where it can mean only one thing: 42 for the ID "42", "42" for the number 42,
// and PHP's [] for an empty object. It leaves a jsontext.Value as written.
var Habits = json.WithUnmarshalers(json.UnmarshalFromFunc(func(dec *jsontext.Decoder, into any) error {
	target := reflect.ValueOf(into).Elem()
	var retype func(jsontext.Value) jsontext.Value
	switch sent, wanted := dec.PeekKind(), target.Kind(); {
	case sent == jsontext.KindNumber && target.Type() == reflect.TypeFor[ID]():
		retype = WholeNumberAsString
	case sent == jsontext.KindString && (wanted == reflect.Float64 || wanted == reflect.Int64):
		retype = stringAsNumber
	case sent == jsontext.KindBeginArray && isObject(target.Type()):
		retype = EmptyArrayAsObject
	default:
		return errors.ErrUnsupported // which tells the decoder to go on as usual
	}
	value, err := dec.ReadValue()
	if err != nil {
		return err
	}
	if json.Unmarshal(retype(value), into) != nil {
		return &json.SemanticError{GoType: target.Type()} // the decoder adds which field it is
	}
	return nil
}))

// WholeNumberAsString returns "42" for 42, and any other value as it is. That
// includes 42.0 and 4.2e1, which have passed through a float and may have lost digits.
func WholeNumberAsString(value jsontext.Value) jsontext.Value {
	if value.Kind() == jsontext.KindNumber && !bytes.ContainsAny(value, ".eE") {
		return Quote(string(value))
	}
	return value
}

// EmptyArrayAsObject returns {} for [], and any other value as it is.
func EmptyArrayAsObject(value jsontext.Value) jsontext.Value {
	if value.Kind() == jsontext.KindBeginArray && len(bytes.TrimSpace(value[1:])) == len("]") {
		return jsontext.Value("{}")
	}
	return value
}

func stringAsNumber(value jsontext.Value) jsontext.Value {
	if number := jsontext.Value(Text(value)); number.Kind() == jsontext.KindNumber {
		return number
	}
	return value
}
