package console

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// reveal spells out every character that could reorder the text around it, or hide in it.
func reveal(text string) []byte {
	shown := make([]byte, 0, len(text))
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if hidden(r) {
			shown = fmt.Appendf(shown, "[%U]", r)
		} else {
			shown = utf8.AppendRune(shown, r)
		}
	}
	return shown
}

func hidden(r rune) bool {
	const nonJoiner, joiner = '\u200c', '\u200d' // Persian, Indic scripts and emoji are spelt with these
	switch {
	case ' ' <= r && r <= '~', r == '\n', r == '\t', r == nonJoiner, r == joiner:
		return false
	default:
		return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Other_Default_Ignorable_Code_Point)
	}
}
