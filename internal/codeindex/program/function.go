package program

import (
	"iter"
	"slices"
	"sync/atomic"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// Function is a function whose machine code is at hand, at its place in a process. There is one
// for each, so functions compare with ==. Its addresses are run-time addresses.
type Function struct {
	Region *codeindex.Region

	program *Program
	id      uint32
	routine *objfile.Routine
	// bias turns the routine's addresses into run-time addresses.
	bias       uint64
	name       memo.Lazy[string]
	isDartStub memo.Lazy[bool]
	// bodySite is shared by the addresses that have it, which in most functions is nearly all.
	bodySite atomic.Pointer[Site]
}

type functionKey struct {
	region *codeindex.Region
	// routine is nil for a code object's own bytes.
	routine *objfile.Routine
}

// function returns the function at an address. An error can come with one: see [Site.Err].
func (x *Program) function(r *codeindex.Region, address uint64) (*Function, error) {
	if hasOwnBytes(r) && x.Arch != "" {
		return x.functions.Intern(functionKey{region: r}, func() *Function {
			code := framestate.Code{Arch: x.Arch, Start: r.Code.Start, Bytes: r.Code.Bytes}
			return x.newFunction(r, &objfile.Routine{Code: code}, 0)
		}), nil
	}
	file, at, ok := r.Locate(address)
	if !ok || file.Arch() == "" || len(file.Bytes(at, 1)) == 0 {
		return nil, ErrNoCode
	}
	routine, err := file.Routine(at)
	if routine == nil {
		return nil, err
	}
	return x.functions.Intern(functionKey{r, routine}, func() *Function { return x.newFunction(r, routine, address-at) }), err
}

func (x *Program) newFunction(r *codeindex.Region, routine *objfile.Routine, bias uint64) *Function {
	return &Function{Region: r, program: x, id: x.functionCount.Add(1) - 1, routine: routine, bias: bias}
}

// ID numbers the functions of an index from 0, in an order that differs between runs.
func (f *Function) ID() uint32 { return f.id }

// Start returns the function's first address.
func (f *Function) Start() uint64 { return f.routine.Start + f.bias }

// Calls yields the function's calls and its jumps to other code, in address order.
func (f *Function) Calls() iter.Seq[framestate.Call] {
	var calls []framestate.Call
	_ = mapped.Guard(func() { calls = f.routine.Calls() })
	return func(yield func(framestate.Call) bool) {
		for _, call := range calls {
			if !yield(f.relocate(call)) {
				return
			}
		}
	}
}

func (f *Function) relocate(call framestate.Call) framestate.Call {
	call.Address, call.End = call.Address+f.bias, call.End+f.bias
	if call.Kind != framestate.Indirect {
		call.Target += f.bias
	}
	return call
}

// HasReturn reports whether the function holds a return instruction.
func (f *Function) HasReturn() (has bool) {
	_ = mapped.Guard(func() { has = f.routine.Analysis().HasReturn })
	return has
}

// StartsInFrame reports whether the function is entered with its frame record built.
func (f *Function) StartsInFrame() (starts bool) {
	_ = mapped.Guard(func() {
		state, _ := f.routine.State(samples.Address{Raw: f.routine.Start, Kind: samples.Exact})
		starts = state.FP == framestate.FPOwn
	})
	return starts
}

// TakesAddressOf reports whether the code loads the address of another function.
func (f *Function) TakesAddressOf(other *Function) (takes bool) {
	_ = mapped.Guard(func() { takes = slices.Contains(f.addressesTaken(), other) })
	return takes
}

func (f *Function) addressesTaken() (functions []*Function) {
	for _, address := range f.routine.AddressesTaken() {
		if g := f.program.functionSeenAt(f.Region, address+f.bias); g != nil && g.Start() == address+f.bias {
			functions = append(functions, g)
		}
	}
	return functions
}

// Callees returns the functions that a call in a region may enter, or none if the code does not
// say. There are several where the dynamic linker or a resolver had a choice.
func (x *Program) Callees(r *codeindex.Region, call framestate.Call) (callees []*Function) {
	_ = mapped.Guard(func() {
		switch call.Kind {
		case framestate.Direct:
			callees = x.entered(r, call.Target)
		case framestate.ThroughSlot:
			callees = x.bound(r, call.Target, call.Address)
		}
	})
	return callees
}

// entered returns the function at a call's target or, for a stub with no symbol, the one behind.
func (x *Program) entered(r *codeindex.Region, target uint64) []*Function {
	const longestStub = 32
	f := x.functionSeenAt(r, target)
	if r.Code == nil && (f == nil || f.Start() != target) {
		jump, isStub := framestate.StubJump(x.archOf(r), bytesAt(r, target, longestStub), target)
		if isStub && jump.Kind == framestate.ThroughSlot {
			return x.bound(r, jump.Target, target)
		}
	}
	if f == nil {
		return nil
	}
	return []*Function{f}
}

// functionSeenAt returns the function that a region's code means by an address, or nil.
func (x *Program) functionSeenAt(from *codeindex.Region, address uint64) *Function {
	process, birth := from.Home()
	key := memo.Key(uint64(process), address)
	f, _, found := x.targets.Get(key, birth)
	if found {
		return f
	}
	holder, holds := from.Target(address)
	if holder != nil {
		f, _ = x.function(holder, address)
	}
	x.targets.Put(key, f, holds)
	return f
}
