package jit

import (
	"cmp"
	"net/url"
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
		switch tag, rest, _ := strings.Cut(code.Name, ":"); {
		case tag == "Builtin":
			code.Name = v8BuiltinPrefix + rest
		case tag == "BytecodeHandler":
			code.Name = v8HandlerSymbol(rest)
		case isV8Function(tag):
			describeV8Function(code, rest)
		}
	},
	amend: dropInlinedLines,
}

// v8BuiltinPrefix begins a builtin's symbol. Builtins get the names of their symbols, as they do in a
// process that wrote no side file.
const v8BuiltinPrefix = "Builtins_"

// v8HandlerSymbol turns "LdaSmi.Wide" into "Builtins_LdaSmiWideHandler".
func v8HandlerSymbol(bytecode string) string {
	if bytecode == "Star0" {
		bytecode = "ShortStar" // one handler serves Star0 to Star15
	}
	return v8BuiltinPrefix + strings.Replace(bytecode, ".", "", 1) + "Handler"
}

func describeV8Function(code *codeindex.Code, text string) {
	code.Tier, text = cutV8Tier(text)
	if code.Tier == "" {
		code.Tier, text = cutWasmTier(text)
	}
	name, position := cutV8Position(text)
	code.Name = cmp.Or(name, "(anonymous)")
	script, start := splitV8Position(position)
	code.File, code.Line = scriptPath(script), start
	for i, line := range code.Lines {
		switch {
		case script == "":
		case line.File == script, len(line.File) == len(script) && isGarbled(line.File):
			code.Lines[i].File = code.File
		default: // an inlined function from another script
			code.Lines[i] = codeindex.CodeLine{Offset: line.Offset}
		}
	}
}

// scriptPath turns the URL by which Node knows an ES module into the path of its file.
func scriptPath(script string) string {
	if strings.HasPrefix(script, "file:///") {
		if parsed, err := url.Parse(script); err == nil {
			return parsed.Path
		}
	}
	return script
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
		// Code for on-stack replacement is entered in the middle of a loop.
		{"o+", "maglev"}, {"o*", "optimized"},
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
