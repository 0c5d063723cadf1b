// Package nearest finds the valid name that a wrong one was probably meant to be.
package nearest

import (
	"strings"
	"unicode"
)

// longest is the length of got past which the rest is not compared.
const longest = 64

// Name returns the name in valid that is most like got, the first of equals, and whether it is
// close enough to be a slip: it differs in case, in word separators and in at most one letter
// for every four.
func Name(got string, valid []string) (best string, close bool) {
	folded := fold(got)
	folded = folded[:min(len(folded), longest)]
	least := -1
	for _, name := range valid {
		target := fold(name)
		if d := distance(folded, target); least < 0 || d < least {
			best, least, close = name, d, d <= len(target)/4
		}
	}
	return best, close
}

// fold makes pcMarker, pc-marker and PC_MARKER the same.
func fold(name string) []rune {
	return []rune(strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name))
}

// distance counts the insertions, deletions, replacements and swaps of neighbours from a to b.
func distance(a, b []rune) int {
	older, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, above, row = above, row, older
		row[0] = i + 1
		for j := range b {
			replace := above[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, above[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
