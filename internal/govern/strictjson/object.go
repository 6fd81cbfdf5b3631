package strictjson

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Object is a JSON object that keeps its members in order and their values as written.
type Object []Member

// Member is one name and value of an Object.
type Member struct {
	Name  string
	Value jsontext.Value
}

// Get returns the named value, or nil.
func (o Object) Get(name string) jsontext.Value {
	if i := o.index(name); i >= 0 {
		return o[i].Value
	}
	return nil
}

// Set replaces the named value, or adds it at the end.
func (o *Object) Set(name string, value jsontext.Value) {
	if i := o.index(name); i >= 0 {
		(*o)[i].Value = value
		return
	}
	*o = append(*o, Member{name, value})
}

// Without returns a copy that lacks the named members.
func (o Object) Without(names ...string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return slices.Contains(names, m.Name) })
}

// JSON returns the object's text. The values are copied, not parsed again, so
// each must be valid JSON.
func (o Object) JSON() jsontext.Value {
	size := len("{}")
	for _, m := range o {
		size += len(m.Name) + len(m.Value) + len(`"":,`)
	}
	text := append(make([]byte, 0, size), '{')
	for i, m := range o {
		if i > 0 {
			text = append(text, ',')
		}
		text, _ = jsontext.AppendQuote(text, m.Name)
		text = append(append(text, ':'), m.Value...)
	}
	return append(text, '}')
}

// UnmarshalJSONFrom reads an object. Null leaves it nil.
func (o *Object) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	open, err := dec.ReadToken()
	if err != nil || open.Kind() == jsontext.KindNull {
		return err
	}
	if open.Kind() != jsontext.KindBeginObject {
		return errors.New("not an object")
	}
	*o = Object{}
	for dec.PeekKind() != jsontext.KindEndObject {
		token, err := dec.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		value, err := dec.ReadValue()
		if err != nil {
			return err
		}
		*o = append(*o, Member{name, value.Clone()})
	}
	_, err = dec.ReadToken()
	return err
}

func (o Object) index(name string) int {
	return slices.IndexFunc(o, func(m Member) bool { return m.Name == name })
}
