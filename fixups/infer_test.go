package fixups_test

import (
	"encoding/binary"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
)

// opaque has functions whose frames the code does not show. Lopsided loses track of sp,
// and those whose names begin with jit lose their bytes.
const opaque = `
main: { call:outer call:* } ret
outer: { call:lopsided call:jitted call:thunk call:* call:library } ret
other: { call:lopsided } ret
sentinel: { call:leaf } ret
lopsided: realign clobber work ret
thunk: work jump:lopsided
leaf: work ret
library: push clobber work call:leaf pop ret
jitted: { work call:jitLeaf call:leaf } ret
jitLeaf: { work } ret
jitTrampoline: work call:* ret
jitFirst: { work call:* } ret
jitOSR: { work } ret
`

func assembleOpaque() *program {
	p := assemble(samples.AMD64, opaque)
	p.byKernel = true
	for _, name := range []string{"jitted", "jitLeaf", "jitTrampoline", "jitFirst", "jitOSR"} {
		code := p.code(name)
		code.Bytes, code.Kind = nil, codeindex.VM
		if name != "jitTrampoline" {
			code.Size = 256
		}
	}
	p.code("jitOSR").Tier = "OptimizedTier1OSR"
	p.code("jitOSR").Name, p.code("jitFirst").Name = "loop", "loop"
	return p
}

func TestUnwindByWhatTheStackShows(t *testing.T) {
	const toMain = " 0 main@call:outer"
	tests := []struct {
		name, chain, fp, slots string
		want, checks           string
	}{
		{
			"a word follows a call to the function", "lopsided@work", "0x99", "! +4 7 outer@call:lopsided" + toMain,
			"lopsided outer main", "checked checked checked",
		},
		{"the call names a thunk", "lopsided@work", "+2", "7 outer@call:thunk" + toMain, "lopsided thunk outer main", ""},
		{
			"words follow two calls to it", "lopsided@work", "0x99", "other@call:lopsided +4 7 outer@call:lopsided" + toMain,
			"lopsided [truncated]", "",
		},
		{"no word does", "lopsided@work", "0x99", "! +4 7 outer@call:*" + toMain, "lopsided [truncated]", ""},

		{
			"a record holds the first address of code", "jitLeaf@work", "+1", "7 +4 jitted@call:jitLeaf 7 +6 outer@call:jitted" + toMain,
			"jitLeaf jitted outer main", "checked checked checked checked",
		},
		{
			"an old address lies in a frame in mid-stack", "leaf@work", "+2", "jitted@call:leaf ! +4 outer@call:jitted" + toMain,
			"leaf jitted outer main", "checked no-code-bytes checked checked",
		},
		{"at the first instruction", "jitLeaf@push", "+1", "jitted@call:jitLeaf +3 outer@call:jitted" + toMain, "jitLeaf jitted outer main", ""},
		{
			"a leaf may have no frame", "jitLeaf@ret", "+1", "jitted@call:jitLeaf +3 outer@call:jitted" + toMain,
			"jitLeaf [missing caller] outer main", "",
		},
		{"fp points at no record", "jitLeaf@work", "+1", "7 7 7 7", "jitLeaf [truncated]", ""},
		{
			"a trampoline only aligns the stack", "leaf@work", "+5", "7 jitTrampoline@call:* ! outer@call:* 7" + toMain,
			"leaf jitTrampoline outer main", "",
		},
		{
			"on-stack replacement", "jitOSR@work", "+0", "+5 jitFirst@call:* 7 +5 outer@call:*" + toMain,
			"loop outer main", "",
		},

		{
			"the chain goes on on another stack", "leaf@work main@call:outer", "0x100", "outer@call:* 7",
			"leaf outer main", "",
		},
		{
			"the copy ends before the chain begins", "leaf@work main@call:outer", "+40", "library@call:leaf +20 outer@call:library",
			"leaf library outer [missing caller] main", "",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			p := assembleOpaque()
			s := p.withStack(p.sample(test.chain), test.fp, "-", test.slots)
			if test.name == "a trampoline only aligns the stack" {
				s.SP, s.StackBytes = s.SP+8, s.StackBytes[8:] // as at the entry of a C function
			}
			r := p.run(t, "", s)
			r.expect(t, test.want, "")
			if test.checks != "" && r.checks != test.checks {
				t.Errorf("checks %q, want %q", r.checks, test.checks)
			}
		})
	}
}

func TestUnwindByAJitdumpsRecord(t *testing.T) {
	// A CIE for x86-64, and an FDE that puts the CFA at sp+32 in the 256 bytes of the code.
	const section = 0x100
	ehFrame := []byte("\x14\x00\x00\x00\x00\x00\x00\x00\x01zR\x00\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01\x00\x00" + "\x10\x00\x00\x00\x1c\x00\x00\x00")
	ehFrame = binary.LittleEndian.AppendUint32(ehFrame, uint32(-section-len(ehFrame)))
	ehFrame = append(ehFrame, "\x00\x01\x00\x00\x00\x0e\x20\x00"...)

	p := assembleOpaque()
	p.code("jitted").EHFrame, p.code("jitted").EHFrameOffset = ehFrame, section
	s := p.withStack(p.sample("jitted@work"), "+4", "-", "! ! ! outer@call:jitted 0 main@call:outer")
	p.run(t, "", s).expect(t, "jitted outer main", "the slot at sp+24 holds")
}
