package objfile

import (
	"errors"
	"sync"

	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// Routine is one function's machine code, which is analysed when it first has to be. But for its
// Analysis and its Calls, it is read under [mapped.Guard] like other mapped bytes.
type Routine struct {
	framestate.Code
	analysis memo.Lazy[*framestate.Function]
	calls    memo.Lazy[[]framestate.Call]
	taken    memo.Lazy[[]uint64]
}

// Analysis returns what the instructions show.
func (r *Routine) Analysis() *framestate.Function {
	return *r.analysis.Get(func() *framestate.Function {
		if analysis := guarded(func() *framestate.Function { return framestate.Analyze(r.Code) }); analysis != nil {
			return analysis
		}
		return new(framestate.Function) // code that was cut short shows nothing
	})
}

// State returns the frame state at an address. Most addresses in compiled code need no more than
// the call frame information.
func (r *Routine) State(at samples.Address) (framestate.State, error) {
	if state, ok := r.QuickState(at); ok {
		return state, nil
	}
	return r.Analysis().State(at)
}

// Calls returns the routine's calls and its jumps to other code. A PLT stub has just its one jump:
// the way to the lazy binder is taken once, and leads to every other stub.
func (r *Routine) Calls() []framestate.Call {
	return *r.calls.Get(func() []framestate.Call {
		return guarded(func() []framestate.Call {
			if jump, ok := framestate.StubJump(r.Arch, r.Bytes, r.Start); ok && jump.Kind == framestate.ThroughSlot {
				return []framestate.Call{jump}
			}
			return r.Analysis().Calls
		})
	})
}

// AddressesTaken returns the fixed addresses that the routine puts into registers.
func (r *Routine) AddressesTaken() []uint64 { return *r.taken.Get(r.Code.AddressesTaken) }

// routines holds a file's call frame information, and the routines that were asked for.
type routines struct {
	read     sync.Once
	table    *framestate.Table
	byBounds memo.Flat[*Routine]
	// foundStarts are those that [File.findBounds] has found around each block of code.
	foundStarts memo.Once[uint64, []uint64]
	references
}

// Routine returns the function that holds an address, as its symbol, its call frame information or
// the calls to it bound it. If that information is damaged there is an error, and perhaps a routine too.
func (f *File) Routine(address uint64) (*Routine, error) {
	if len(f.Bytes(address, 1)) == 0 {
		return nil, framestate.ErrNoEntry
	}
	fde, err := f.frameTable().Find(address)
	symbol, named := f.Function(address)
	start, size := symbol.Start, symbol.Size
	if errors.Is(err, framestate.ErrNoEntry) && !named {
		start, size, named = f.findBounds(address)
	}
	switch {
	case err != nil && !named:
		return nil, err
	case errors.Is(err, framestate.ErrNoEntry):
		err = nil
	case err != nil:
	case !named || start < fde.Start || start+size > fde.End:
		start, size = fde.Start, fde.End-fde.Start
	case start > fde.Start && isBlanket(fde):
		fde = nil
	}
	return *f.routines.byBounds.Get(memo.Key(start, size), func() *Routine {
		return &Routine{Code: framestate.Code{Arch: f.Arch(), Start: start, Bytes: f.Bytes(start, size), FDE: fde}}
	}), err
}

// isBlanket reports whether an entry that spans several functions claims a frame from its first
// byte on. Some VMs describe all their built-in code so, which is untrue of prologues and leaves.
func isBlanket(fde *framestate.FDE) bool {
	state, _ := fde.State(samples.Address{Raw: fde.Start, Kind: samples.Exact})
	return state.FP == framestate.FPOwn
}

func (f *File) frameTable() *framestate.Table {
	f.routines.read.Do(func() {
		var sections framestate.Sections
		// A Dart snapshot has one blanket rule for all its code.
		if !f.IsDart() {
			sections.EHFrame.Address, sections.EHFrame.Data = f.Section(".eh_frame")
			sections.EHFrameHdr.Address, sections.EHFrameHdr.Data = f.Section(".eh_frame_hdr")
		}
		// Go's entries know nothing of fp, nor of the runtime's switches between stacks.
		if !f.IsDart() && !f.isGo() {
			sections.DebugFrame = func() []byte {
				_, data := f.Section(".debug_frame")
				return data
			}
		}
		f.routines.table = framestate.NewTable(f.Arch(), sections)
	})
	return f.routines.table
}
