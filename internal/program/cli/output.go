package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/width"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

var indented = jsontext.WithIndent("  ")

// show prints value as JSON if that was asked for, and otherwise calls forPeople.
func (s *session) show(value any, forPeople func()) error {
	if s.json {
		return s.printJSON(value, indented)
	}
	forPeople()
	return nil
}

// printJSON prints a value as the API would, on one line unless it is to be indented.
func (s *session) printJSON(value any, layout ...jsontext.Options) error {
	encoded, err := strictjson.Marshal(value)
	if err != nil {
		return err
	}
	if encoded, err = jsontext.AppendFormat(nil, encoded, append(layout, jsontext.PreserveRawStrings(true))...); err != nil {
		return err
	}
	// JSON escapes only the controls below the space. The others can stand only in a string, where an escape means the same.
	var safe strings.Builder
	for _, r := range string(encoded) {
		if r > ' ' && drivesTerminal(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err = fmt.Fprintln(s.Out, safe.String())
	return err
}

// say prints one line for people. Anything in it may be someone else's text.
func (s *session) say(format string, args ...any) {
	fmt.Fprintln(s.Out, printable(fmt.Sprintf(format, args...)))
}

// remark prints a line beside the result, where a script that captures the result will not get it.
func (s *session) remark(format string, args ...any) {
	fmt.Fprintln(s.Err, printable(fmt.Sprintf(format, args...)))
}

// table prints rows in columns under a heading, or the line ifEmpty.
func (s *session) table(heading []string, rows [][]string, ifEmpty string) {
	if len(rows) == 0 {
		s.say("%s", ifEmpty)
		return
	}
	rows = append([][]string{heading}, rows...)
	widths := make([]int, len(heading))
	for _, row := range rows {
		for i, cell := range row {
			row[i] = printable(cmp.Or(cell, "-"))
			widths[i] = max(widths[i], columns(row[i]))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-columns(cell)+2))
		}
		fmt.Fprintln(s.Out, strings.TrimRight(line.String(), " "))
	}
}

// drivesTerminal reports whether a character could move the cursor, colour the terminal or reorder the line.
func drivesTerminal(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// printable spells out whatever could drive the terminal.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if drivesTerminal(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// columns counts the cells that text takes in a terminal.
func columns(text string) (n int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Cf):
		case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}
