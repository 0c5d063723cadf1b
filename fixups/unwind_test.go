package fixups_test

import (
	"encoding/binary"
	"strconv"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/samples"
)

// nested is a stack of calls. A return address into sentinel lies beside the right ones.
const nested = `
main: { call:outer } ret
outer: { call:middle call:library } ret
middle: { call:leaf call:signed work } ret
leaf: { work } ret
library: push clobber work call:leaf pop ret
careless: clobber work ret
sentinel: { call:leaf } ret
recursive: { call:recursive } ret
bounce: { call:back } ret
back: work jump:bounce
`

const sp = 0x7000

// withStack adds registers and a stack copy to a sample. A word "+N" is the address of slot N,
// "!" a return address into sentinel, and "-" no value.
func (p *program) withStack(s samples.Sample, fp, lr, slots string) samples.Sample {
	value := func(word string) uint64 {
		if slot, ok := strings.CutPrefix(word, "+"); ok {
			n, _ := strconv.ParseFloat(slot, 64)
			return sp + uint64(int64(8*n))
		}
		return p.after(strings.Replace(word, "!", "sentinel@call:leaf", 1))
	}
	if fp != "-" {
		s.FP, s.Has = value(fp), s.Has|samples.HasFP
	}
	if lr != "-" {
		s.LR, s.Has = value(lr), s.Has|samples.HasLR
	}
	for _, word := range strings.Fields(slots) {
		s.StackBytes = binary.LittleEndian.AppendUint64(s.StackBytes, value(word))
		s.SP, s.Has = sp, s.Has|samples.HasSP
	}
	return s
}

func TestUnwind(t *testing.T) {
	const (
		x86, arm = samples.AMD64, samples.ARM64
		toMiddle = "middle@call:leaf"
		// upper are the frame records of middle and outer, in slots 4 to 7.
		upper      = " +6 outer@call:middle 0 main@call:outer"
		upperChain = " outer@call:middle main@call:outer"
		whole      = "leaf middle outer main"
	)
	tests := []struct {
		name                    string
		arch                    samples.Arch
		chain, fp, lr, slots    string
		want, origins, reported string
	}{
		{"entry", x86, "leaf@push", "+4", "-", toMiddle + " ! ! !" + upper, whole, "sampled unwound unwound unwound", "the slot at sp+0 holds"},
		{"after the push", x86, "leaf@setfp", "+4", "-", "+4 " + toMiddle + " ! !" + upper, whole, "", "the slot at sp+8 holds"},
		{"body", x86, "leaf@work", "+0", "-", "+4 " + toMiddle + " ! !" + upper, whole, "", ""},
		{"on the return", x86, "leaf@ret", "+4", "-", toMiddle + " ! ! !" + upper, whole, "", ""},
		{"entry", arm, "leaf@push", "+4", toMiddle, "! ! ! !" + upper, whole, "", "lr holds"},
		{"after the push", arm, "leaf@setfp", "+4", toMiddle, "+4 " + toMiddle + " ! !" + upper, whole, "", ""},
		{"body", arm, "leaf@work", "+0", "!", "+4 " + toMiddle + " ! !" + upper, whole, "", ""},
		{"on the return", arm, "leaf@ret", "+4", toMiddle, "! ! ! !" + upper, whole, "", ""},

		{"lr and a chain", arm, "leaf@push" + upperChain, "-", toMiddle, "", whole, "sampled unwound sampled sampled", ""},
		{"lr leads to a function that broke the chain", arm, "leaf@push", "-", "library@call:leaf", "", "leaf library [truncated]", "", ""},
		{"lr is stale in a function with a frame", arm, "middle@work" + upperChain, "-", "!", "", "middle outer main", "", ""},
		{"one slot and a chain", x86, "leaf@push" + upperChain, "+4", "-", toMiddle, whole, "sampled unwound sampled sampled", ""},
		{"one slot and a chain, with no fp", x86, "leaf@push" + upperChain, "-", "-", toMiddle, whole, "", ""},
		{"the copy covers the chain", x86, "leaf@push" + upperChain, "+4", "-", toMiddle + " ! ! !" + upper, whole, "sampled unwound sampled sampled", ""},
		{"the copy ends in the chain", x86, "leaf@push" + upperChain, "+4", "-", toMiddle + " ! ! ! +6 outer@call:middle", whole, "", ""},
		{"the chain has the slot's caller", x86, "leaf@push " + toMiddle + upperChain, "+4", "-", toMiddle + " ! ! !" + upper, whole, "", ""},
		{"the chain has lr", arm, "leaf@push " + toMiddle + upperChain, "-", toMiddle, "", whole, "", ""},
		{
			"recursion repeats a return address", x86, "recursive@push recursive@call:recursive", "+4", "-",
			"recursive@call:recursive", "recursive recursive recursive", "", "",
		},
		{"a tail jump repeats one", x86, "back@work bounce@call:back", "+4", "-", "bounce@call:back", "back bounce back bounce", "", ""},
		{"the copy ends with the chain", x86, "leaf@push outer@call:middle", "+4", "-", toMiddle + " ! ! ! +6 outer@call:middle", "leaf middle outer", "", ""},
		{"the copy ends with no chain", x86, "leaf@push", "+4", "-", toMiddle + " !", "leaf middle [truncated]", "", "the stack copy ends"},
		{"fp in use", x86, "library@work 0x777777", "0x99", "-", "+2 outer@call:library 0 main@call:outer", "library outer main", "", ""},
		{"fp in use, and the copy ends", x86, "library@work sentinel@call:leaf sentinel@call:leaf", "0x99", "-", "+2 outer@call:library", "library outer [truncated]", "", ""},
		{
			"fp points at a stale record that leads into the chain", x86, "leaf@work library@call:leaf sentinel@call:leaf main@call:outer", "+0", "-",
			"+2 library@call:leaf +4 outer@call:library", "leaf library outer main", "", "",
		},

		{"fp is lost", arm, "careless@work sentinel@call:leaf", "-", toMiddle, "", "careless middle [truncated]", "", ""},
		{"a return to the same place", arm, "careless@work", "-", "careless@clobber", "! !", "careless [truncated]", "", "no progress"},
		{"misaligned fp", x86, "leaf@work", "+0.5", "-", "! ! ! !", "leaf [truncated]", "", "fp is misaligned"},
		{"fp below sp", x86, "leaf@push", "+0", "-", toMiddle + " ! ! !", "leaf middle [truncated]", "", "lies below sp"},
		{"a record that points at itself", x86, "middle@work", "+0", "-", "+0 " + toMiddle, "middle middle [truncated]", "", ""},
		{"the CFA needs a register that was not sampled", x86, "leaf@work", "-", "-", "! ! !", "leaf [truncated]", "", "needs a register"},
		{"a return address in no code", x86, "leaf@push", "+4", "-", "0x777777 !", "leaf [truncated]", "", "lies in no code"},
		{"a saved fp of zero", x86, "leaf@work", "+0", "-", "0 " + toMiddle, "leaf middle", "", "no further frame"},
		{"a sampled fp of zero", x86, "leaf@work", "0", "-", "0 0x99", "leaf [truncated]", "", "lies below sp"},
		{"a return address of zero", x86, "leaf@push", "+4", "-", "library@call:leaf ! 0 !", "leaf library", "", "no further frame"},
	}
	for _, test := range tests {
		t.Run(string(test.arch)+"/"+test.name, func(t *testing.T) {
			p := assemble(test.arch, nested)
			r := p.run(t, "", p.withStack(p.sample(test.chain), test.fp, test.lr, test.slots))
			r.expect(t, test.want, test.reported)
			if test.origins != "" && r.origins != test.origins {
				t.Errorf("origins %q, want %q", r.origins, test.origins)
			}
		})
	}
}

// A call that is its function's last instruction returns to the first byte of the next one.
func TestUnwoundAddressesAreRaw(t *testing.T) {
	for arch, lr := range map[samples.Arch]string{samples.AMD64: "-", samples.ARM64: "fatal@call:leaf"} {
		p := assemble(arch, nested+"fatal: { call:leaf\nnext: work ret")
		p.code("next").Start = p.after("fatal@call:leaf")
		s := p.withStack(p.sample("leaf@push main@call:outer"), "+4", lr, "fatal@call:leaf")
		p.run(t, "", s).expect(t, "leaf fatal main", "holds 0x"+strconv.FormatUint(p.code("next").Start, 16))
	}
}

func TestSignedReturnAddresses(t *testing.T) {
	p := assemble(samples.ARM64, nested+"signed: sign { work } auth ret")
	for _, code := range []uint64{0x2a << 48, 0x5a5a << 39} {
		s := p.withStack(p.sample("signed@push outer@call:middle main@call:outer"), "-", "middle@call:signed", "")
		s.LR |= code
		s.Chain[1].Raw |= code
		p.run(t, "", s).expect(t, "signed middle outer main", "")
	}
	// Only the frame state can tell of an address in unknown code.
	p.log.Mappings = nil
	p.run(t, "", p.withStack(p.sample("signed@push"), "-", "0x2a000000777777", "")).expect(t, "signed [unknown]", "holds 0x777777")
}

func TestSignalFrameMakesThePCExact(t *testing.T) {
	const savedFP, savedSP, savedPC = 15, 20, 21 // slots of the ucontext
	p := assemble(samples.AMD64, nested+"__restore_rt: sigreturn")
	startOf := func(name string) string { return strconv.FormatUint(p.code(name).Start, 10) }
	context := strings.Fields(strings.Repeat("! ", 23))
	context[savedFP], context[savedSP], context[savedPC] = "+25", "+24", startOf("middle")
	slots := startOf("__restore_rt") + " " + strings.Join(context, " ") + " outer@call:middle 0 main@call:outer"
	p.run(t, "", p.withStack(p.sample("leaf@push"), "+25", "-", slots)).expect(t, "leaf __restore_rt middle outer main", "")
}

func TestUnwindWithoutCode(t *testing.T) {
	p := assemble(samples.AMD64, nested)
	p.code("leaf").Bytes, p.code("leaf").Size = nil, 64
	for chain, want := range map[string]string{
		"leaf@work outer@call:middle": "leaf outer",
		"leaf@work":                   "leaf [truncated]",
	} {
		p.run(t, "", p.withStack(p.sample(chain), "+4", "-", "middle@call:leaf !")).expect(t, want, "the code is not at hand")
	}
}

func TestUnwindKeepsTheDepthLimit(t *testing.T) {
	p := assemble(samples.AMD64, nested)
	s := p.withStack(p.sample("leaf@push outer@call:middle"), "+4", "-", "middle@call:leaf")
	s.ChainIsCut = true
	p.run(t, "", s).expect(t, "leaf middle outer [truncated]", "")
}

// FuzzRepairs checks that no code and no stack makes the repairs panic, hang or lose the leaf.
func FuzzRepairs(f *testing.F) {
	f.Add(false, []byte("\x55\x48\x89\xe5\xff\xd0\x5d\xc3"), []byte("\x10\x70\x00\x00\x00\x00\x00\x00\x09\x30\x00\x00\x00\x00\x00\x00"), uint8(4), uint64(sp), uint16(0x2009))
	f.Add(true, []byte("\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\xc0\x03\x5f\xd6"), make([]byte, 32), uint8(0), uint64(sp+16), uint16(0x300c))
	f.Fuzz(func(t *testing.T, arm bool, code, stack []byte, offset uint8, fp uint64, caller uint16) {
		p := assemble(samples.AMD64, nested)
		if arm {
			p = assemble(samples.ARM64, nested)
		}
		leaf := p.code("leaf")
		leaf.Bytes, leaf.Size = code[:min(len(code), 256)], 256
		s := samples.Sample{
			Chain: []samples.Address{{Raw: leaf.Start + uint64(offset), Kind: samples.Exact}, {Raw: uint64(caller)}},
			Has:   samples.HasSP | samples.HasFP | samples.HasLR, SP: sp, FP: fp, LR: uint64(caller) + 4, StackBytes: stack,
		}
		if got := p.run(t, "", s).stack; !strings.HasPrefix(got, "leaf") {
			t.Errorf("the stack is %q", got)
		}
	})
}
