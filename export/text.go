package export

import (
	"strings"
	"unicode"
)

// validText returns text as UTF-8, which pprof, Arrow and Parquet all require.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// oneLine returns text as UTF-8 that can neither break a line nor command a terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == '\u2028' || r == '\u2029' {
			return ' '
		}
		return r
	}, text)
}
