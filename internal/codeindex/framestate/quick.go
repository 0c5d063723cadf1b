package framestate

import (
	"bytes"
	"slices"

	"github.com/stackmend/stackmend/samples"
)

// amd64Prologue is push rbp; mov rbp, rsp.
const amd64Prologue = "\x55\x48\x89\xe5"

// QuickState returns the state at an address where the unwind row or the function's prologue settles
// it, so that the function need not be analysed. That holds for most frames in mid-stack.
func (c *Code) QuickState(at samples.Address) (State, bool) {
	switch {
	case at.Kind == samples.Exact:
		return c.stateInBody(at)
	case c.FDE != nil:
		state, err := c.FDE.State(at)
		return state, err == nil && (state.FP == FPOwn || c.Arch == samples.AMD64 && !mayHaveRecord(state))
	case c.Arch != samples.AMD64 || !bytes.HasPrefix(c.Bytes, []byte(amd64Prologue)):
		return State{}, false
	}
	// The frame stands as long as no instruction since may have pushed or popped fp. VM code does so
	// around a call into C, or before it calls a stub.
	const pushFP, popFP, leave = 0x55, 0x5d, 0xc9
	since := c.Bytes[1:max(1, min(at.Raw-c.Start, uint64(len(c.Bytes))))]
	stands := bytes.IndexByte(since, pushFP) < 0 && bytes.IndexByte(since, popFP) < 0 && bytes.IndexByte(since, leave) < 0
	// cgo's crosscall2 points fp at a second record with lea rbp, [rsp+N].
	return InFrameRecord(c.Arch), stands && !bytes.Contains(since, []byte("\x48\x8d\x6c\x24"))
}

// stateInBody is for an instruction that was interrupted, and so may lie in a prologue or an epilogue.
func (c *Code) stateInBody(at samples.Address) (State, bool) {
	if !c.hasOwnFDE() || !c.FDE.describesEpilogues() {
		return State{}, false
	}
	// A function that has saved fp may not have changed it yet, which its instructions would show. But one
	// this long takes a while to analyse, and soon does.
	const longFunction, start = 4 << 10, 512
	usesFP := len(c.Bytes) > longFunction && at.Raw-c.Start > start && c.Arch == samples.AMD64
	state, err := c.FDE.State(at)
	return state, err == nil && (state.FP == FPOwn || usesFP && state.FP == FPAnything && !mayHaveRecord(state))
}

func (c *Code) hasOwnFDE() bool {
	return c.FDE != nil && c.FDE.Start == c.Start && c.FDE.End-c.Start == uint64(len(c.Bytes))
}

// describesEpilogues reports whether any row gives fp back to the caller. Some compilers describe only the
// prologue, and the rows are then untrue after the frame is gone.
func (f *FDE) describesEpilogues() bool {
	rows, damage := f.table()
	for i := 1; i < len(rows) && damage == nil; i++ {
		if rows[i].state.FP == FPCallers && rows[i-1].state.FP != FPCallers {
			return true
		}
	}
	return false
}

// mayHaveRecord reports whether the caller's fp is saved beside the return address. Only the
// instructions then tell whether fp points there.
func mayHaveRecord(s State) bool {
	return s.CallerFP == Rule{Kind: Saved, Base: CFA, Offset: -16}
}

// LeavesOnlyInFrame reports whether the function makes no call and no jump to other code while it has no
// frame record. It decodes only what the unwind rows show to lie outside the frame, which is mostly a
// few bytes, and reports false wherever they cannot tell.
func (c *Code) LeavesOnlyInFrame() bool {
	m := machineOf(c.Arch)
	if m == nil || !c.hasOwnFDE() {
		return false
	}
	rows, damage := c.FDE.table()
	in := new(instruction)
	for i, row := range rows {
		end := c.FDE.End
		if i+1 < len(rows) {
			end = min(end, rows[i+1].start)
		}
		if row.state.FP != FPOwn && c.leavesBetween(m, in, row.start, end) {
			return false
		}
	}
	hasRecord := slices.ContainsFunc(rows, func(row cfiRow) bool { return row.state.FP == FPOwn })
	return damage == nil && (!hasRecord || c.FDE.describesEpilogues())
}

// leavesBetween reports whether a stretch of the code has a call, a jump to other code, or what is no
// instruction. It decodes into in.
func (c *Code) leavesBetween(m *machine, in *instruction, from, until uint64) bool {
	for address := from; address < until; address = in.end() {
		*in = instruction{address: address}
		m.decode(in, c.Bytes[address-c.Start:])
		staysIn := in.jumpsDirectly() && in.operand-c.Start < uint64(len(c.Bytes))
		if in.flow == flowCall || in.flow == flowInvalid || (in.flow == flowJump || in.flow == flowBranch) && !staysIn {
			return true
		}
	}
	return false
}
