package jit

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/stackmend/stackmend/codeindex"
)

// v8 is the engine of Node, Deno and Chromium. It names code as in "JS:*parse /app/x.js:12:3".
var v8 = runtime{
	recognizes: func(name string) bool {
		tag, rest, _ := strings.Cut(name, ":")
		return (isV8Function(tag) || tag == "Builtin") && rest != "" && rest[0] != ':'
	},
	undecorate: func(code *codeindex.Code) {
		tag, rest, _ := strings.Cut(code.Name, ":")
		if !isV8Function(tag) {
			return
		}
		if code.Tier, rest = cutV8Tier(rest); code.Tier == "" {
			code.Tier, rest = cutWasmTier(rest)
		}
		name, position := cutV8Position(rest)
		code.Name = cmp.Or(name, "(anonymous)")
		code.File, code.Line = splitV8Position(position)
		// A position in another script is that of an inlined function, whose name is not given.
		for i, line := range code.Lines {
			if code.File != "" && line.File != code.File {
				code.Lines[i] = codeindex.CodeLine{Offset: line.Offset}
			}
		}
	},
}

func isV8Function(tag string) bool {
	switch tag {
	case "JS", "Eval", "Script", "Function", "LazyCompile", "InterpretedFunction":
		return true
	}
	return false
}

func cutV8Tier(name string) (tier, rest string) {
	for _, t := range [...]struct{ mark, tier string }{
		{"~", "interpreted"}, {"^", "baseline"}, {"+", "maglev"}, {"*", "optimized"},
	} {
		if rest, ok := strings.CutPrefix(name, t.mark); ok {
			// An apostrophe follows if the code is specialized to its context.
			return t.tier, strings.TrimPrefix(rest, "'")
		}
	}
	return "", name
}

func cutWasmTier(name string) (tier, rest string) {
	if rest, ok := strings.CutSuffix(name, "-liftoff"); ok {
		return "baseline", rest
	}
	if rest, ok := strings.CutSuffix(name, "-turbofan"); ok {
		return "optimized", rest
	}
	return "", name
}

// cutV8Position parts a function's name from its script's. Both can hold spaces, so the cut is at
// the first space before the likes of a path or a URL, or else at the last.
func cutV8Position(text string) (name, position string) {
	if _, line := splitV8Position(text); line == 0 {
		return strings.TrimSpace(text), ""
	}
	words := strings.Split(text, " ")
	cut := len(words) - 1
	for i, word := range words[1:] {
		if strings.HasPrefix(word, "/") || strings.Contains(word, "://") {
			cut = i + 1
			break
		}
	}
	return strings.Join(words[:cut], " "), strings.Join(words[cut:], " ")
}

// splitV8Position takes "file:line" or "file:line:column" apart.
func splitV8Position(position string) (file string, line int) {
	for range 2 {
		colon := strings.LastIndexByte(position, ':')
		number, err := strconv.Atoi(position[colon+1:])
		if colon < 0 || err != nil || number < 0 {
			break
		}
		position, line = position[:colon], number
	}
	return position, line
}
