package framestate

import "slices"

// span is the addresses from first to last.
type span struct{ first, last uint64 }

// keepLoops notes the instructions with no frame record that may run for long: those between a
// backward jump and its target, and x86-64's string instructions and system calls.
func (f *Function) keepLoops(a *analysis) {
	for i := range int32(len(a.code)) {
		in, target := &a.code[i], a.points[i].target
		switch {
		case a.frameAt(i).hasRecord():
		case target == 0 && f.BuildsFrame: // Go starts a function again once its stack has grown
		case target != noIndex && target <= i && !a.leavesAtOnce(target):
			f.loops = append(f.loops, span{in.operand, in.address})
		case a.machine == &amd64 && in.clobbers == impliedRegisters:
			f.loops = append(f.loops, span{in.address, in.end()})
		}
	}
}

// leavesAtOnce reports whether straight-line code leads from an instruction to a return. A jump
// back to a shared epilogue is no loop.
func (a *analysis) leavesAtOnce(i int32) bool {
	for end := min(i+lookBehind, int32(len(a.code)-1)); i < end && a.code[i].flow <= flowPadding; {
		i++
	}
	return a.code[i].flow == flowReturn
}

// InLoop reports whether an instruction with no frame record may run many times, or for long, in
// one call of its function.
func (f *Function) InLoop(address uint64) bool {
	return slices.ContainsFunc(f.loops, func(s span) bool { return s.first <= address && address <= s.last })
}
