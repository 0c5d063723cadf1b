package program

import (
	"encoding/binary"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/samples"
)

// Outline is a function of which only the name and the bounds are known, as from a perf map or a
// debug file. Where not even those are, it is the whole region, and has no name.
type Outline struct {
	Region     *codeindex.Region
	Start, End uint64
	Name       string
}

// OutlineAt returns the function at an address of a region.
func OutlineAt(r *codeindex.Region, address uint64) Outline {
	if r.Code != nil {
		return Outline{r, r.Code.Start, r.Code.Start + r.Code.Size, r.Code.Name}
	}
	if file, at, ok := r.Locate(address); ok {
		if symbol, ok := file.Function(at); ok {
			start := symbol.Start + address - at
			return Outline{r, start, start + symbol.Size, symbol.Name}
		}
	}
	return Outline{Region: r}
}

// IsVersionOf reports whether two outlines are one function, perhaps as a JIT compiled it twice.
func (o Outline) IsVersionOf(other Outline) bool {
	return o == other || o.Name != "" && o.Name == other.Name
}

// ListedCall is a call as the debug information lists it.
type ListedCall struct {
	// Callee has no region if it is in another binary, and no name either if the call is indirect.
	Callee Outline
	Tail   bool
	// Return is the address after the instruction, or 0.
	Return uint64
}

// Enters reports whether the call's target is a function.
func (c ListedCall) Enters(f Outline) bool {
	return c.Callee == f || c.Callee.Region == nil && c.Callee.Name != "" && c.Callee.Name == f.Name
}

// Calls returns what the debug information lists of the function's calls. That may not be all.
func (o Outline) Calls() (calls []ListedCall) {
	file, at, ok := o.Region.Locate(o.Start)
	if !ok || o.Name == "" {
		return nil
	}
	bias := o.Start - at
	sites, _ := file.CallSites(at)
	for _, site := range sites {
		call := ListedCall{Callee: Outline{Name: site.Callee}, Tail: site.Tail}
		if site.Target != 0 {
			call.Callee = OutlineAt(o.Region, site.Target+bias)
		}
		if site.Return != 0 {
			call.Return = site.Return + bias
		}
		calls = append(calls, call)
	}
	return calls
}

// ListedCallBefore returns the direct call that a frame returns from, for code that cannot be
// analysed. It comes from the debug information or, in a 32-bit x86 program, from the instruction.
func (x *Program) ListedCallBefore(f *samples.Frame) (ListedCall, bool) {
	r := x.RegionOf(f)
	if r == nil || r.Code != nil || f.Stale {
		return ListedCall{}, false
	}
	if target, ok := callBefore386(r, f.Address.Raw); ok {
		if callee := OutlineAt(r, target); callee.Start == target && callee.Name != "" {
			return ListedCall{Callee: callee, Return: f.Address.Raw}, true
		}
	}
	for _, call := range OutlineAt(r, f.Address.Attribution()).Calls() {
		if call.Return == f.Address.Raw && !call.Tail {
			return call, call.Callee.Name != ""
		}
	}
	return ListedCall{}, false
}

func callBefore386(r *codeindex.Region, returnAddress uint64) (target uint64, ok bool) {
	const call, length = 0xe8, 5
	file, at, located := r.Locate(returnAddress - length)
	if !located || !file.Is386() {
		return 0, false
	}
	_ = mapped.Guard(func() {
		if code := file.Bytes(at, length); len(code) == length && code[0] == call {
			target, ok = uint64(uint32(returnAddress)+binary.LittleEndian.Uint32(code[1:])), true
		}
	})
	return target, ok
}

// IsForeign reports whether a region's binary is for a processor whose code is not understood.
func IsForeign(r *codeindex.Region) bool {
	file, err := r.File()
	return err == nil && r.Code == nil && file.IsForeign()
}
