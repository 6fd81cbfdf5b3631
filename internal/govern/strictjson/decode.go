// Package strictjson reads JSON that can mean only one thing, and writes JSON
// that keeps other people's values as they wrote them.
package strictjson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is the deepest nesting accepted. Hosts parse what Govern passes on,
// and many of their parsers recurse.
const MaxDepth = 100

// SyntaxError reports text that is not JSON, is not Unicode, repeats a key or
// nests too deeply.
type SyntaxError struct {
	Line, Column, Offset int
	Reason               string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("%s at line %d, column %d (byte %d)", e.Reason, e.Line, e.Column, e.Offset)
}

// FieldError reports sound JSON of the wrong shape. It never quotes the value.
type FieldError struct {
	Field   string // a dotted path; empty for the whole document
	Problem string
}

func (e *FieldError) Error() string { return e.Field + " " + e.Problem }

// Unmarshal decodes data. Its error is a *SyntaxError or a *FieldError.
func Unmarshal(data []byte, into any, opts ...json.Options) error {
	if offset, found := tooDeep(data); found {
		return syntaxError(data, offset, fmt.Sprintf("nesting deeper than %d levels", MaxDepth))
	}
	err := json.Unmarshal(data, into, opts...)
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		// Decoding stopped at the field, and broken text further on is the graver fault.
		if err = json.Unmarshal(data, new(jsontext.Value)); err == nil {
			return fieldError(semantic)
		}
	}
	if syntactic, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return syntaxError(data, int(syntactic.ByteOffset), reason(syntactic))
	}
	if err != nil {
		return syntaxError(data, len(data), err.Error())
	}
	return nil
}

// Path spells a JSON pointer the way messages name fields.
func Path(pointer jsontext.Pointer) string {
	var names []string
	for name := range pointer.Tokens() {
		names = append(names, Clip(name, 64))
	}
	return strings.Join(names, ".")
}

// Clip shortens text to at most limit characters and an ellipsis.
func Clip(text string, limit int) string {
	for i := range text {
		if limit--; limit < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

// tooDeep finds the bracket that passes MaxDepth. The decoder's own limit is fixed at 10,000.
func tooDeep(data []byte) (offset int, found bool) {
	if bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= MaxDepth {
		return 0, false
	}
	depth := 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			if depth++; depth > MaxDepth {
				return i, true
			}
		case '}', ']':
			depth--
		}
	}
	return 0, false
}

func reason(err *jsontext.SyntacticError) string {
	switch {
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Sprintf("duplicate key %q", Path(err.JSONPointer))
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "unexpected end of input"
	default:
		return err.Err.Error()
	}
}

func syntaxError(data []byte, offset int, reason string) *SyntaxError {
	before := data[:min(offset, len(data))]
	return &SyntaxError{
		Line:   bytes.Count(before, []byte("\n")) + 1,
		Column: utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1,
		Offset: offset,
		Reason: reason,
	}
}

func fieldError(err *json.SemanticError) *FieldError {
	problem := "must be " + describe(err.GoType)
	if errors.Is(err, json.ErrUnknownName) {
		problem = "is not a known field; check its spelling, or remove it"
	}
	return &FieldError{Field: Path(err.JSONPointer), Problem: problem}
}

func isObject(t reflect.Type) bool {
	return t.Kind() == reflect.Struct || t == reflect.TypeFor[Object]()
}

func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case isObject(t):
		return "a JSON object"
	case t == reflect.TypeFor[ID]():
		return "a string, or a whole number in plain digits"
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Slice:
		return "an array"
	case kind == reflect.Float64:
		return "a number"
	default:
		return "a whole number within range"
	}
}
