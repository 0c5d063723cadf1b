package rustname

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Rust's legacy mangling looks like C++'s: "_ZN", each part of the path behind its length, a last
// part of "h" and 16 hex digits, and "E". Other characters than letters, digits and "_" are escaped.

// legacyPath returns the path in a name of that mangling, without its hash.
func legacyPath(name string) (string, bool) {
	rest, ok := strings.CutPrefix(name, "_ZN")
	if !ok || !strings.Contains(rest, "17h") {
		return "", false
	}
	var parts []string
	for !strings.HasPrefix(rest, "E") {
		text := strings.TrimLeft(rest, "0123456789")
		length, err := strconv.Atoi(rest[:len(rest)-len(text)])
		if err != nil || length > len(text) {
			return "", false
		}
		parts = append(parts, text[:length])
		rest = text[length:]
	}
	hasParameters := rest != "E" && !strings.HasPrefix(rest, "E.")
	if hasParameters || len(parts) < 2 || !isHash(parts[len(parts)-1]) {
		return "", false
	}
	parts = parts[:len(parts)-1]
	for i, part := range parts {
		parts[i] = unescape(part)
	}
	return strings.Join(parts, "::"), true
}

func isHash(part string) bool {
	return len(part) == 17 && part[0] == 'h' && strings.Trim(part[1:], "0123456789abcdef") == ""
}

var escapes = map[string]string{"SP": "@", "BP": "*", "RF": "&", "LT": "<", "GT": ">", "LP": "(", "RP": ")", "C": ","}

func unescape(part string) string {
	if strings.HasPrefix(part, "_$") { // a part may not begin with an escape
		part = part[1:]
	}
	// Escapes stand between two dollar signs, so every second piece is one.
	pieces := strings.Split(strings.ReplaceAll(part, "..", "::"), "$")
	if len(pieces)%2 == 0 {
		return part
	}
	for i := 1; i < len(pieces); i += 2 {
		pieces[i] = unescaped(pieces[i])
	}
	return strings.Join(pieces, "")
}

func unescaped(escape string) string {
	if character, ok := escapes[escape]; ok {
		return character
	}
	digits, isCode := strings.CutPrefix(escape, "u")
	code, err := strconv.ParseUint(digits, 16, 31)
	if r := rune(code); isCode && err == nil && utf8.ValidRune(r) && !unicode.IsControl(r) {
		return string(r)
	}
	return "$" + escape + "$"
}
