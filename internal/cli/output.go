package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/width"

	"github.com/tonetify/govern/internal/strictjson"
)

// show prints value as JSON if that was asked for, and otherwise calls forPeople.
func (s *session) show(value any, forPeople func()) error {
	if !s.json {
		forPeople()
		return nil
	}
	encoded, err := strictjson.Marshal(value)
	if err != nil {
		return err
	}
	indented := jsontext.Value(encoded)
	if err := indented.Indent(jsontext.WithIndent("  ")); err != nil {
		return err
	}
	_, err = fmt.Fprintln(s.Out, indented)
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

// printable spells out whatever could move the cursor, colour the terminal or reorder the line.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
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

// stamp prints a time to the second, in UTC like the logs, and nothing for none.
func stamp(t *time.Time) string {
	if t == nil || t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
