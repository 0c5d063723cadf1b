package jit

import (
	"strings"

	"github.com/stackmend/stackmend/codeindex"
)

const (
	hotSpotsFirstStub = "flush_icache_stub"
	compiledTier      = "compiled"
)

// hotSpot is OpenJDK's VM. It names a method alike in all tiers, as in
// "int java.lang.String.indexOf(int, int)". The parameters stay, to tell overloads apart.
var hotSpot = runtime{
	recognizes: func(name string) bool {
		return name == hotSpotsFirstStub || strings.HasPrefix(name, "StubRoutines") || strings.Contains(name, " java.lang.Object.<init>(")
	},
	undecorate: func(code *codeindex.Code) {
		signature, _, isMethod := strings.Cut(code.Name, "(")
		result, method, _ := strings.Cut(signature, " ")
		switch {
		case isMethod && strings.Contains(method, "."):
			code.Name, code.Tier = code.Name[len(result)+1:], compiledTier
		case code.Name == "Interpreter":
			code.Tier = "interpreted"
		default:
			code.Tier = "stub"
		}
	},
}
