package framestate

import (
	"slices"
	"sync"
)

// analysis follows the control flow of one function, and finds the frame before each instruction.
// Positions count from the CFA, the caller's sp:
//
//	                 sp    fp        return address   caller's fp
//	push rbp         -8    nowhere   slot -8          in rbp
//	mov  rbp, rsp    -16   nowhere   slot -8          in rbp, and slot -16
//	call g           -16   -16       slot -8          slot -16    (a frame record)
//	pop  rbp         -16   -16       slot -8          slot -16
//	ret              -8    nowhere   slot -8          in rbp
//
// Where paths join, only what holds on all of them is kept. So a frame only ever loses facts once it
// is set. It has few, and each instruction is therefore visited a few times at most.
type analysis struct {
	*machine
	code listing
	// points go with the instructions in code.
	points []point
	// frames are those that points refer to. They never change, and the first is unknownFrame.
	frames []frame
	// indexes gives, for each byte at which an instruction starts, its index plus one.
	indexes []int32

	// pending are the instructions whose frames are yet to be passed on.
	pending []int32
	// doubtful are the calls that may not return: a jump leads to the instruction after them, which
	// may therefore belong to another path, with another frame.
	doubtful []int32
	// round counts the places from which flow was followed. Round 1 starts at the entry, and each
	// later one at code that no direct path reaches, whose frame had to be guessed.
	round int32
	// builder is the call whose callee builds this function's frame, as in V8's baseline code, or noIndex.
	builder int32
	// newlyReached are the instructions that hints has yet to learn from.
	newlyReached []int32
	hints        hints

	// The results are gathered in these, and then copied to slices of the right size.
	rows  []frameRow
	kept  []frame
	calls []Call
}

// point is what is known of one instruction.
type point struct {
	// frame is an index in frames, since long runs of instructions have the same one.
	frame int32
	// round is the one that first reached the instruction, or 0.
	round int32
	// target is the index of the instruction that a direct jump leads to, or noIndex.
	target   int32
	isTarget bool
}

const noIndex = -1

// analyses keeps the working memory, which is many times the size of the code.
var analyses = sync.Pool{New: func() any { return new(analysis) }}

func zeroed[T any](buffer []T, n int) []T {
	buffer = slices.Grow(buffer[:0], n)[:n]
	clear(buffer)
	return buffer
}

// read decodes the code and links its jumps.
func (a *analysis) read(m *machine, code []byte, start uint64) {
	a.code = m.sweep(a.code[:0], code, start)
	a.machine, a.builder = m.conventionOf(a.code), noIndex
	a.points, a.indexes = zeroed(a.points, len(a.code)), zeroed(a.indexes, len(code))
	for i := range a.code {
		a.indexes[a.code[i].address-start] = int32(i + 1)
	}
	for i := range a.code {
		a.points[i].target = noIndex
		if in := &a.code[i]; in.jumpsDirectly() && a.contains(in.operand) {
			if target := a.indexes[in.operand-start] - 1; target != noIndex {
				a.points[i].target, a.points[target].isTarget = target, true
			}
		}
	}
	block := 0
	for i := range a.code {
		if a.points[i].isTarget {
			block = i
		}
		if in := &a.code[i]; in.through != noRegister || in.steps[0].reg == a.sp {
			a.code[max(block, i-2*lookBehind) : i+1].resolve(a.machine)
		}
	}
}

func (a *analysis) contains(address uint64) bool {
	return address-a.code[0].address < uint64(len(a.indexes))
}

func (a *analysis) frameAt(i int32) *frame { return &a.frames[a.points[i].frame] }

func (a *analysis) setFrame(i int32, f *frame) {
	if a.frames[len(a.frames)-1] != *f {
		a.frames = append(a.frames, *f)
	}
	a.points[i].frame = int32(len(a.frames) - 1)
}

// solve finds the frames of all instructions, given the one at the function's start.
func (a *analysis) solve(entry frame) {
	a.round, a.newlyReached, a.frames = 0, a.newlyReached[:0], append(a.frames[:0], unknownFrame)
	for i := range a.points {
		a.points[i].round, a.points[i].frame = 0, 0
	}
	a.followFrom(0, entry)
	if a.builder != noIndex {
		entry = builtFrame()
	}
	a.guessOrphans(entry)
	a.retractUnbalanced()
}

// followFrom starts a new round.
func (a *analysis) followFrom(root int32, f frame) {
	a.round++
	a.reach(root, &f)
	a.drain()
	// By now, the jumps that lead behind a call have mostly shown whether it returns.
	for n := 0; n < len(a.doubtful); n++ {
		call := a.doubtful[n]
		e := a.execute(*a.frameAt(call))
		e.run(&a.code[call])
		if next := a.skipPadding(call + 1); a.points[next].round == 0 || !a.frameAt(next).contradicts(&e.frame) {
			a.reach(call+1, &e.frame)
			a.drain()
		}
	}
	a.doubtful = a.doubtful[:0]
}

func (a *analysis) drain() {
	for len(a.pending) > 0 {
		last := len(a.pending) - 1
		i := a.pending[last]
		a.pending = a.pending[:last]
		a.follow(i)
	}
}

func (a *analysis) reach(i int32, f *frame) {
	if a.merge(i, f) {
		a.pending = append(a.pending, i)
	}
}

// merge adds a path to an instruction, and reports whether its frame changed.
func (a *analysis) merge(i int32, f *frame) bool {
	p, before := &a.points[i], a.frameAt(i)
	switch {
	case p.round == 0:
		p.round = a.round
		a.setFrame(i, f)
		a.newlyReached = append(a.newlyReached, i)
		return true
	case i == 0: // a jump to the entry starts the function afresh
		return false
	case p.round < a.round && !before.withstands(f): // a guess does not overrule what was known
		return false
	}
	joined := before.meet(f)
	if joined == *before {
		return false
	}
	a.setFrame(i, &joined)
	return true
}

// follow passes an instruction's frame on, for as long as that changes anything.
func (a *analysis) follow(i int32) {
	e := a.execute(*a.frameAt(i))
	for {
		in := &a.code[i]
		e.run(in)
		if target := a.points[i].target; target != noIndex {
			a.reach(target, &e.frame)
		}
		if !in.flow.fallsThrough() || int(i+1) == len(a.code) {
			return
		}
		if in.flow == flowCall && !a.resume(i, &e) {
			return
		}
		i++
		if !a.merge(i, &e.frame) {
			return
		}
		if a.points[i].isTarget {
			e = a.execute(*a.frameAt(i))
		}
	}
}

// resume reports whether flow goes on after a call.
func (a *analysis) resume(call int32, e *execution) bool {
	switch {
	case call == a.builder:
		e.frame = builtFrame()
	case e.returnAddress.lost() && a.frameAt(call).returnAddress.registers&a.lr.set() != 0:
		return false // the return address was only in lr, so the compiler knew that the call does not return
	case a.points[a.skipPadding(call+1)].isTarget:
		a.doubtful = append(a.doubtful, call)
		return false
	}
	return true
}

// maxPadding is the most instructions that are needed to align code.
const maxPadding = 16

func (a *analysis) skipPadding(i int32) int32 {
	for limit := min(i+maxPadding, int32(len(a.code)-1)); i < limit && a.code[i].flow == flowPadding && !a.points[i].isTarget; {
		i++
	}
	return i
}

// jumpsOut reports whether an instruction may jump to code outside the function.
func (a *analysis) jumpsOut(in *instruction) bool {
	if in.jumpsDirectly() {
		return !a.contains(in.operand)
	}
	return in.flow == flowJump
}

// retractUnbalanced forgets the frames that lead straight to a return or a tail jump which they
// do not fit. Something on the way was misunderstood, such as a callee that pops its arguments.
func (a *analysis) retractUnbalanced() {
	var wrong, recordToo bool
	for i := int32(len(a.code)) - 1; i >= 0; i-- {
		in, f := &a.code[i], a.frameAt(i)
		if in.flow > flowPadding && in.flow != flowBranch {
			tail := in.flow == flowJump && a.jumpsOut(in) && f.fpUse(a.machine) == FPCallers && f.droppedRecord
			wrong, recordToo = (in.flow == flowReturn || tail) && !f.mayLeave(a.machine), f.hasRecord()
		}
		if wrong && (recordToo || !f.hasRecord()) {
			a.setFrame(i, &unknownFrame)
		}
	}
}
