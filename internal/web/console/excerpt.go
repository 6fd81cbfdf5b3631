package console

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

// An excerpt stays small whatever it is made from. Indented whole, 1 MiB of nested arrays would be 100 MiB.
const (
	maxExcerptLines  = 200
	maxExcerptBytes  = 16 << 10
	maxExcerptString = 2000 // characters, so that one long value leaves room for those after it
)

// excerpt is the beginning of a JSON value, a member to a line, with its order, digits and escapes as written.
type excerpt struct {
	Lines     []excerptLine
	Shortened bool
}

// excerptLine keeps a name and its value apart, so that right-to-left text in one cannot swap it with the other.
type excerptLine struct {
	Indent, Name, Value, Comma string
	IsString                   bool
}

func excerptOf(value jsontext.Value) (*excerpt, error) {
	e, decoder := &excerpt{}, jsontext.NewDecoder(bytes.NewBuffer(value))
	for size := 0; len(e.Lines) < maxExcerptLines && size < maxExcerptBytes; {
		line, err := e.readLine(decoder)
		if errors.Is(err, io.EOF) {
			return e, nil
		}
		if err != nil {
			return nil, err
		}
		e.Lines = append(e.Lines, line)
		size += len(line.Indent) + len(line.Name) + len(line.Value)
	}
	e.Shortened = e.Shortened || decoder.StackDepth() > 0
	return e, nil
}

func (e *excerpt) readLine(d *jsontext.Decoder) (line excerptLine, err error) {
	depth := d.StackDepth()
	if within, _ := d.StackIndex(depth); closes(d.PeekKind()) {
		depth--
	} else if within == jsontext.KindBeginObject {
		if line.Name, err = e.readToken(d); err != nil {
			return line, err
		}
	}
	line.Indent, line.IsString = strings.Repeat("  ", depth), d.PeekKind() == jsontext.KindString
	if line.Value, err = e.readToken(d); err != nil {
		return line, err
	}
	if d.StackDepth() > depth && closes(d.PeekKind()) { // {} and [] take one line
		end, err := e.readToken(d)
		if err != nil {
			return line, err
		}
		line.Value += end
	}
	if depth > 0 && d.StackDepth() == depth && !closes(d.PeekKind()) {
		line.Comma = ","
	}
	return line, nil
}

func (e *excerpt) readToken(d *jsontext.Decoder) (string, error) {
	if kind := d.PeekKind(); kind != jsontext.KindString && kind != jsontext.KindNumber {
		token, err := d.ReadToken()
		return token.String(), err
	}
	written, err := d.ReadValue()
	e.Shortened = e.Shortened || utf8.RuneCount(written) > maxExcerptString
	return strictjson.Clip(string(written), maxExcerptString), err
}

func closes(kind jsontext.Kind) bool {
	return kind == jsontext.KindEndObject || kind == jsontext.KindEndArray
}
