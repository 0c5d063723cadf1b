package export

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// validText returns text as UTF-8, which pprof, Arrow and Parquet all require.
func validText(text string) string {
	if utf8.ValidString(text) {
		return text // ten times as fast
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// oneLine returns text as UTF-8 that can neither break a line nor command a terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == '\u2028' || r == '\u2029' {
			return ' '
		}
		return r
	}, text)
}
