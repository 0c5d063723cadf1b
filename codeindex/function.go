package codeindex

import (
	"iter"
	"slices"
	"sync/atomic"

	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// Function is a function whose machine code is at hand, at its place in a process. There is one
// for each, so functions compare with ==. Its addresses are run-time addresses.
type Function struct {
	Region *Region

	id      uint32
	routine *objfile.Routine
	// bias turns the routine's addresses into run-time addresses.
	bias uint64
	// bodySite is shared by the addresses that have it, which in most functions is nearly all.
	bodySite atomic.Pointer[Site]
}

type functionKey struct {
	region *Region
	// routine is nil for a code object's own bytes.
	routine *objfile.Routine
}

// function returns the function at an address. An error can come with one: see [Site.Err].
func (r *Region) function(address uint64) (*Function, error) {
	x := r.index
	if r.hasOwnBytes() && x.source.Arch != "" {
		return x.functions.Intern(functionKey{region: r}, func() *Function {
			code := framestate.Code{Arch: x.source.Arch, Start: r.Code.Start, Bytes: r.Code.Bytes}
			return r.newFunction(&objfile.Routine{Code: code}, 0)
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
	return x.functions.Intern(functionKey{r, routine}, func() *Function { return r.newFunction(routine, address-at) }), err
}

func (r *Region) newFunction(routine *objfile.Routine, bias uint64) *Function {
	return &Function{Region: r, id: r.index.functionCount.Add(1) - 1, routine: routine, bias: bias}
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
		if g := f.Region.functionSeenAt(address + f.bias); g != nil && g.Start() == address+f.bias {
			functions = append(functions, g)
		}
	}
	return functions
}

// Callees returns the functions that a call in the region may enter, or none if the code does not
// say. There are several where the dynamic linker or a resolver had a choice.
func (r *Region) Callees(call framestate.Call) (callees []*Function) {
	_ = mapped.Guard(func() {
		switch call.Kind {
		case framestate.Direct:
			callees = r.entered(call.Target)
		case framestate.ThroughSlot:
			callees = r.bound(call.Target, call.Address)
		}
	})
	return callees
}

// entered returns the function at a call's target or, for a stub with no symbol, the one behind.
func (r *Region) entered(target uint64) []*Function {
	const longestStub = 32
	f := r.functionSeenAt(target)
	if r.Code == nil && (f == nil || f.Start() != target) {
		jump, isStub := framestate.StubJump(r.arch(), r.bytes(target, longestStub), target)
		if isStub && jump.Kind == framestate.ThroughSlot {
			return r.bound(jump.Target, target)
		}
	}
	if f == nil {
		return nil
	}
	return []*Function{f}
}

// home returns the process that the region first belonged to, and since when.
func (r *Region) home() (*Process, int64) {
	if r.Code != nil {
		return r.index.processes.at(r.Code.PID, r.Code.Life.From), r.Code.Life.From
	}
	return r.index.processes.at(r.Mapping.PID, r.Mapping.Life.From), r.Mapping.Life.From
}

// functionSeenAt returns the function that the region's code means by an address, or nil. That is
// the one of the region's own time, though a VM may announce its built-in code in any order.
func (r *Region) functionSeenAt(address uint64) *Function {
	p, birth := r.home()
	key := memo.Key(uint64(p.id), address)
	f, _, found := r.index.targets.Get(key, birth)
	if !found {
		var holds Span
		f, holds = r.index.target(p, address, birth)
		r.index.targets.Put(key, f, holds)
	}
	return f
}

// target returns what an address means to all code that was born in a span of time.
func (x *Index) target(p *Process, address uint64, birth int64) (*Function, Span) {
	found := x.place(p, address, samples.User, birth)
	holder := found.region
	if holder == nil {
		return nil, found.holds
	}
	if holder.Code == nil && len(x.log.Code) > 0 {
		if later := x.userRegion(p, address, Always.Until); later != nil && later.Mapping == holder.Mapping {
			holder = later
		}
	}
	f, _ := holder.function(address)
	return f, found.holds
}
