// Package validtext makes the names of an input, which may be any bytes, fit for an output.
package validtext

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

const replacement = "\uFFFD"

// String returns text as UTF-8, which pprof, JSON, Arrow and Parquet all require.
func String(text string) string {
	if utf8.ValidString(text) {
		return text // ten times as fast
	}
	return strings.ToValidUTF8(text, replacement)
}

// OneLine returns text as UTF-8 that can neither break a line nor command a terminal.
func OneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == '\u2028' || r == '\u2029' {
			return ' '
		}
		return r
	}, String(text))
}

// Pairs returns the pairs as UTF-8, or nil if they are that already. A key that would then equal
// another gets further replacement characters, since a map has each key once.
func Pairs(pairs iter.Seq2[string, string]) map[string]string {
	allValid := true
	for key, value := range pairs {
		allValid = allValid && utf8.ValidString(key) && utf8.ValidString(value)
	}
	if allValid {
		return nil
	}
	valid := map[string]string{}
	for key, value := range pairs {
		if utf8.ValidString(key) {
			valid[key] = String(value)
		}
	}
	for key, value := range pairs {
		if !utf8.ValidString(key) {
			valid[unusedKey(valid, String(key))] = String(value)
		}
	}
	return valid
}

func unusedKey(pairs map[string]string, key string) string {
	for {
		if _, used := pairs[key]; !used {
			return key
		}
		key += replacement
	}
}
