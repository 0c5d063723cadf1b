package framestate

import "github.com/stackmend/stackmend/samples"

// FindStarts returns where functions begin in code that has neither symbols nor unwind data, such as
// a stripped musl, in ascending order. isBounded tells the addresses in functions that do have them.
//
// A function can begin only where the instruction before does not run on into it. It is taken to
// begin there if the code calls that address or loads it, or if a bounded function begins or has
// just ended. One that is reached only from a table or by a jump stays part of the one before.
func FindStarts(arch samples.Arch, code []byte, address uint64, isBounded func(uint64) bool) (starts []uint64) {
	m := machineOf(arch)
	if m == nil {
		return nil
	}
	type boundary struct{ last, next uint64 } // the instructions around any padding
	var boundaries []boundary
	named := map[uint64]bool{}
	last, runsOn := address, false
	for in := new(instruction); len(code) > 0; {
		*in = instruction{address: address, through: noRegister}
		m.decode(in, code)
		code, address = code[in.length:], in.end()
		if in.flow == flowPadding || in.flow == flowTrap && !runsOn {
			continue
		}
		if !runsOn {
			boundaries = append(boundaries, boundary{last, in.address})
		}
		last, runsOn = in.address, in.flow == flowNext || in.flow == flowBranch // a call may never return
		loadsAddress := arch == samples.AMD64 && in.steps[0].action == move && in.steps[0].base == absolute
		if loadsAddress || in.flow == flowCall && in.kind == Direct {
			named[in.operand] = true
		}
	}
	for _, b := range boundaries {
		if named[b.next] || b.last == b.next || isBounded(b.next) || isBounded(b.last) {
			starts = append(starts, b.next)
		}
	}
	return starts
}
