package framestate

import (
	"cmp"
	"slices"
	"sort"

	"github.com/stackmend/stackmend/samples"
)

// Code is one function's machine code.
type Code struct {
	Arch  samples.Arch
	Start uint64
	Bytes []byte
	// FDE, if not nil, is call frame information that is true of this code. States then come from
	// it. The instructions add what fp holds, and correct prologues and epilogues that it leaves out.
	FDE *FDE
}

// maxCodeSize is far above any real function, and bounds the memory that a false size can cost.
const maxCodeSize = 2 << 20

// Function is what a function's instructions show.
type Function struct {
	// Calls are the function's calls and its jumps to other code, in address order.
	Calls []Call
	// HasReturn reports whether it holds a return instruction.
	HasReturn bool
	// BuildsFrame reports whether fp points at the function's own frame record anywhere in it.
	BuildsFrame bool
	// JumpsInFrame reports whether it jumps through a pointer with its frame built, and not by a
	// jump table. A VM resumes a suspended function so.
	JumpsInFrame bool
	// FallsThrough reports whether it runs on into the code after it, as assembly may.
	FallsThrough bool

	machine     *machine
	start, size uint64
	rows        []frameRow
	frames      []frame
	fde         *FDE
	loops       []span
	// agreesAtCalls is set if the FDE and the instructions give the same frame at every call.
	agreesAtCalls bool
}

// frameRow is the frame from an offset in the code up to the next row's.
type frameRow struct {
	offset uint32
	// frame is an index in the function's frames.
	frame int32
	// guessed marks code that no direct path from the entry reaches. Its frame never overrules an FDE.
	guessed bool
}

// Analyze follows a function's control flow, in time linear in its size.
//
// It recognizes code that runs in a frame which it never built, such as on-stack replacement and
// V8's baseline code. An interpreter's bytecode handlers are not such code: the interpreter calls
// them, so they are frameless functions that read their caller's frame.
func Analyze(code Code) *Function {
	f := &Function{fde: code.FDE, start: code.Start}
	m := machineOf(code.Arch)
	if m == nil || len(code.Bytes) == 0 || len(code.Bytes) > maxCodeSize {
		return f
	}
	a := analyses.Get().(*analysis)
	defer analyses.Put(a)
	a.read(m, code.Bytes, code.Start)
	a.resolveHeldCallees()
	if code.FDE == nil {
		a.solveUnaided()
	} else {
		// The cold part of a function starts in the frame of its hot part, perhaps after a nop.
		entry, _ := code.FDE.State(samples.Address{Raw: a.code[a.skipPadding(0)].address, Kind: samples.Exact})
		a.solve(a.frameOf(entry))
	}
	f.machine, f.size = a.machine, uint64(len(code.Bytes))
	f.keepFrames(a)
	f.keepCalls(a)
	f.keepLoops(a)
	f.HasReturn = slices.ContainsFunc(a.code, func(in instruction) bool { return in.flow == flowReturn })
	return f
}

func (f *Function) keepFrames(a *analysis) {
	f.rows, f.frames = a.rows[:0], a.kept[:0]
	for i := range a.code {
		in, p := &a.code[i], &a.points[i]
		offset, guessed := uint32(in.address-f.start), p.round != 1 && f.fde != nil
		if i == 0 || a.code[i-1].flow == flowCall || p.frame != a.points[i-1].frame || p.round != a.points[i-1].round {
			f.addRow(offset, a.frames[p.frame], guessed)
		}
		if in.flow == flowCall {
			e := a.execute(a.frames[p.frame])
			e.run(in)
			f.addRow(offset+1, e.frame, guessed)
		}
	}
	a.rows, a.kept = f.rows, f.frames
	f.rows, f.frames = slices.Clone(f.rows), slices.Clone(f.frames)
}

func (f *Function) addRow(offset uint32, seen frame, guessed bool) {
	if seen.hasRecord() {
		f.BuildsFrame = true
		if f.fde == nil {
			seen.sp = nowhere // of no use, and it changes with every push
		}
	}
	if n := len(f.rows); n > 0 && f.frames[f.rows[n-1].frame] == seen && f.rows[n-1].guessed == guessed {
		return
	}
	// Each epilogue goes back through the prologue's frames, which are among the first.
	const searched = 16
	i := slices.Index(f.frames[:min(len(f.frames), searched)], seen)
	if i < 0 {
		i, f.frames = len(f.frames), append(f.frames, seen)
	}
	f.rows = append(f.rows, frameRow{offset, int32(i), guessed})
}

func (f *Function) keepCalls(a *analysis) {
	calls := a.calls[:0]
	for i := range int32(len(a.code)) {
		in, frame := &a.code[i], a.frameAt(i)
		leaves := a.jumpsOut(in) && (in.kind != Indirect || frame.mayLeave(a.machine))
		// An FDE covers only code. Without one, a jump that nothing reaches is most likely data.
		if in.flow == flowCall || leaves && (f.fde != nil || a.points[i].round != 0) {
			call := in.call()
			call.FP = frame.fpUse(a.machine)
			call.InFrame = call.Tail && !frame.mayLeave(a.machine)
			calls = append(calls, call)
		}
		if in.flow == flowJump && in.kind == Indirect && !leaves && a.points[i].round != 0 {
			f.JumpsInFrame = true
		}
		if in.flow != flowPadding {
			f.FallsThrough = in.flow == flowNext || in.flow == flowBranch
		}
	}
	a.calls, f.Calls = calls, append([]Call(nil), calls...)
	if f.fde != nil {
		f.checkCalls()
	}
}

// checkCalls compares the instructions with the FDE around the calls, where every FDE is exact.
func (f *Function) checkCalls() {
	f.agreesAtCalls = true
	for i := range f.Calls {
		call := &f.Calls[i]
		during, after := samples.Address{Raw: call.End}, samples.Address{Raw: call.End, Kind: samples.Exact}
		if !call.Tail && (f.disagreesAt(during) || f.disagreesAt(after)) {
			f.agreesAtCalls = false
		}
		if s, err := f.State(during); err == nil {
			call.FP = s.FP
		}
		f.BuildsFrame = f.BuildsFrame || call.FP == FPOwn
	}
}

func (f *Function) disagreesAt(at samples.Address) bool {
	seen, _ := f.frameAt(at)
	if seen == nil {
		return false
	}
	told, _ := f.fde.State(at)
	return seen.compare(f.machine, told) == disagree
}

// frameAt returns nil for an address outside the code.
func (f *Function) frameAt(at samples.Address) (seen *frame, guessed bool) {
	offset := at.Attribution() - f.start
	if offset >= f.size {
		return nil, false
	}
	row := f.rows[sort.Search(len(f.rows), func(i int) bool { return uint64(f.rows[i].offset) > offset })-1]
	return &f.frames[row.frame], row.guessed
}

// State returns the state at an address. A return address has the state in force during its call.
// Only an FDE causes errors. What the instructions do not show is a State that is not Known,
// though its FP may be.
func (f *Function) State(at samples.Address) (State, error) {
	seen, guessed := f.frameAt(at)
	if f.fde == nil {
		if seen == nil {
			return State{}, nil
		}
		return seen.state(f.machine), nil
	}
	told, err := f.fde.State(at)
	if err != nil || seen == nil || told.Signal || told.Return.Kind == Undefined {
		return told, err
	}
	if at.Kind == samples.Exact && f.agreesAtCalls && !guessed && seen.mayCorrect(f.machine, told) {
		// Some compilers describe only the body of a function, not its prologue and epilogues.
		if state := seen.state(f.machine); state.Known() {
			return state, nil
		}
	}
	state := seen.complete(f.machine, told)
	if f.machine.lr == noRegister && len(f.Calls) > 0 && seen.callerFP.slot != nowhere && told.CallerFP.Kind == Saved {
		// In assembly, a function may save fp for helpers that use it and do not restore it.
		state.CallerFP = told.CallerFP
	}
	return state, nil
}

// StateBySP returns a state that does not need fp, if the instructions show how far sp has moved.
func (f *Function) StateBySP(at samples.Address) State {
	seen, guessed := f.frameAt(at)
	if seen == nil || guessed || seen.sp == nowhere {
		return State{}
	}
	withoutFP := *seen
	withoutFP.fp = nowhere
	return withoutFP.state(f.machine)
}

// CallBefore returns the call that ends at a return address, if one does.
func (f *Function) CallBefore(returnAddress uint64) (Call, bool) {
	i, found := slices.BinarySearchFunc(f.Calls, returnAddress, func(c Call, end uint64) int { return cmp.Compare(c.End, end) })
	if !found || f.Calls[i].Tail {
		return Call{}, false
	}
	return f.Calls[i], true
}
