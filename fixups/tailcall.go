package fixups

import (
	"slices"

	"github.com/stackmend/stackmend/internal/codeindex/program"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// A function that ends in a jump to another leaves no trace on the stack. But its caller's
// instruction still names it:
//
//	outer: call dispatch        the stack says:  work ← outer
//	dispatch: jmp work          the code says:   work ← dispatch ← outer

// tailCalls returns the functions that are sure to have jumped on the way from a call's targets to the
// one that is running, innermost first. Thunks and the parts of one function are left out.
func tailCalls(targets []*function, running *function) (jumpers []*function) {
	var passed []*function
	// current is the function that the programmer would say is running.
	var current *function
	for !slices.Contains(targets, running) {
		next := onlyWayTo(running, targets)
		if next == nil || slices.Contains(passed, next) {
			break
		}
		passed = append(passed, next)
		if current == nil || !isPartOf(next, current) {
			jumpers, current = append(jumpers, next), next
		}
		if len(next.Jumps().Indirect) > 0 {
			break // it can have gone anywhere from here
		}
		targets = next.Jumps().Callees
	}
	jumpers = slices.DeleteFunc(jumpers, func(f *function) bool { return f.IsThunk() || isPartOf(running, f) })
	slices.Reverse(jumpers)
	return jumpers
}

// onlyWayTo returns the one target from which jumps can lead to f, or nil.
func onlyWayTo(f *function, targets []*function) (only *function) {
	for _, target := range targets {
		entered := target.Entered()
		// A JIT may have patched the call since, and the dynamic linker runs in a callee's place.
		mayHaveJumped := entered.JumpsAnywhere && target.Image.Code == nil && !f.Image.IsDynamicLinker()
		if mayHaveJumped || slices.Contains(entered.Functions, f) {
			if only != nil && only != target {
				return nil
			}
			only = target
		}
	}
	return only
}

// isPartOf reports whether part is a piece or a version of f, or runs in its frame.
func isPartOf(part, f *function) bool {
	return part.SameSource(f) || f.JumpsInFrameTo(part)
}

// cannotEnter reports whether the code rules out that a call of the targets has led to f. The stack is
// then in the middle of a change, as in longjmp, or was misread.
func cannotEnter(targets []*function, f *function) bool {
	if len(targets) == 0 || f.Image.IsDynamicLinker() || f.StartsInFrame() {
		return false
	}
	// VMs switch frames and stacks in ways of their own.
	isOpen := func(e *function) bool {
		analysis := e.Analysis()
		return e.SameSource(f) || e.Image.Compiler != program.Native || analysis.JumpsInFrame || analysis.FallsThrough
	}
	return !slices.ContainsFunc(targets, func(target *function) bool {
		entered := target.Entered()
		return entered.JumpsAnywhere || slices.ContainsFunc(entered.Functions, isOpen)
	})
}

// otherCallee is the route where the code contradicts a link.
var otherCallee = &route{steps: []routeStep{unknownStep}, doubt: samples.OtherCallee, refusal: "the call cannot have entered the frame's function"}

// routeOfLink returns what stands between a function and the return address in its own frame.
func (m *Mender) routeOfLink(callee *function, outer *samples.Frame) *route {
	key := memo.Key(callee.ID(), uint64(outer.ID()))
	return *m.links.Get(key, func() *route { return m.findRouteOfLink(callee, outer) })
}

func (m *Mender) findRouteOfLink(callee *function, outer *samples.Frame) *route {
	point := m.code.PointOf(outer)
	// The last few bytes mostly do. But other bytes can look like a call, so they prove no fault.
	targets := point.Image.Callees(point.CallAtGlance())
	leadsThere := func(f *function) bool { return slices.Contains(f.Entered().Functions, callee) }
	// In a JIT's code no fault is looked for, and its stubs jump anywhere.
	if !slices.ContainsFunc(targets, leadsThere) && point.Image.Code == nil {
		targets = m.calleesBefore(outer)
		if cannotEnter(targets, callee) {
			return otherCallee
		}
	}
	r := new(route)
	r.addTailCalls(tailCalls(targets, callee))
	return r
}
