package program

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

// Function is a function whose machine code is at hand. There is one for each, so functions compare
// with ==. Its addresses are those of its image.
type Function struct {
	Image *Image

	id      uint64
	routine *objfile.Routine
	// bias turns the routine's addresses into the image's.
	bias uint64
	// self saves the allocation of a list of one.
	self       [1]*Function
	name       memo.Lazy[string]
	isDartStub memo.Lazy[bool]
	exits      exits
	// bodySite is shared by the addresses that have it, which in most functions is nearly all.
	bodySite atomic.Pointer[Site]
}

// function returns the function at an address. An error can come with one: see [Site.Err].
func (i *Image) function(address uint64) (*Function, error) {
	if i.hasOwnBytes() && i.arch != "" {
		return *i.linkage.functions.Get(memo.Key(i.id, 0), func() *Function {
			return i.newFunction(&objfile.Routine{Code: framestate.Code{Arch: i.arch, Start: i.Code.Start, Bytes: i.Code.Bytes}}, 0)
		}), nil
	}
	at, ok := i.locate(address)
	if !ok || i.file.Arch() == "" || len(i.file.Bytes(at, 1)) == 0 {
		return nil, ErrNoCode
	}
	routine, err := i.file.Routine(at)
	if routine == nil {
		return nil, err
	}
	key := memo.Key(memo.Key(i.id, routine.Start), uint64(len(routine.Bytes)))
	return *i.linkage.functions.Get(key, func() *Function { return i.newFunction(routine, address-at) }), err
}

func (i *Image) newFunction(routine *objfile.Routine, bias uint64) *Function {
	f := &Function{Image: i, id: lastID.Add(1), routine: routine, bias: bias}
	f.self[0] = f
	return f
}

// alone returns a list of just the function, which may be nil.
func (f *Function) alone() []*Function {
	if f == nil {
		return nil
	}
	return f.self[:]
}

// ID tells the function from all others. It differs between runs.
func (f *Function) ID() uint64 { return f.id }

// Start returns the function's first address.
func (f *Function) Start() uint64 { return f.routine.Start + f.bias }

// Calls yields the function's calls and its jumps to other code, in address order.
func (f *Function) Calls() iter.Seq[framestate.Call] {
	return func(yield func(framestate.Call) bool) {
		for _, call := range f.routine.Calls() {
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
func (f *Function) HasReturn() bool { return f.Analysis().HasReturn }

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
		if g := f.Image.target(address + f.bias); g != nil && g.Start() == address+f.bias {
			functions = append(functions, g)
		}
	}
	return functions
}

// Callees returns the functions that a call in the image may enter, or none if the code does not
// say. There are several where the dynamic linker or a resolver had a choice.
func (i *Image) Callees(call framestate.Call) (callees []*Function) {
	switch call.Kind {
	case framestate.Direct:
		_ = mapped.Guard(func() { callees = i.entered(call.Target) })
	case framestate.ThroughSlot:
		_ = mapped.Guard(func() { callees = i.bound(call.Target, call.Address) })
	}
	return callees
}

// entered returns the function at a call's target or, for a stub with no symbol, the one behind.
func (i *Image) entered(target uint64) []*Function {
	const longestStub = 32
	f := i.target(target)
	if i.Code == nil && (f == nil || f.Start() != target) {
		jump, isStub := framestate.StubJump(i.arch, i.bytesAt(target, longestStub), target)
		if isStub && jump.Kind == framestate.ThroughSlot {
			return i.bound(jump.Target, target)
		}
	}
	return f.alone()
}

// target returns the function that the image's code means by an address, or nil.
func (i *Image) target(address uint64) *Function {
	if i.region == nil {
		return *i.linkage.targets.Get(memo.Key(i.id, address), func() (f *Function) {
			if i.file.IsCode(address) {
				f, _ = i.function(address)
			}
			return f
		})
	}
	process, birth := i.region.Home()
	key := memo.Key(uint64(process), address)
	f, _, found := i.program.targets.Get(key, birth)
	if found {
		return f
	}
	holder, holds := i.region.Target(address)
	if holder != nil {
		f, _ = i.program.placedImage(holder).function(address)
	}
	i.program.targets.Put(key, f, holds)
	return f
}
