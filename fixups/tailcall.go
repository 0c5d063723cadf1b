package fixups

import (
	"slices"
	"sync/atomic"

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
func (g *callGraph) tailCalls(targets []*function, running *function) (jumpers []*function) {
	var passed []*function
	// current is the function that the programmer would say is running.
	var current *function
	for !slices.Contains(targets, running) {
		next := g.onlyWayTo(running, targets)
		if next == nil || slices.Contains(passed, next) {
			break
		}
		passed = append(passed, next)
		if current == nil || !g.isPartOf(next, current) {
			jumpers, current = append(jumpers, next), next
		}
		targets = nil
		for _, jump := range g.jumpsOf(next) {
			if len(jump.callees) == 0 {
				targets = nil // it can have gone anywhere from here
				break
			}
			targets = appendNew(targets, jump.callees...)
		}
	}
	jumpers = slices.DeleteFunc(jumpers, func(f *function) bool { return f.IsThunk() || g.isPartOf(running, f) })
	slices.Reverse(jumpers)
	return jumpers
}

// onlyWayTo returns the one target from which jumps can lead to f, or nil.
func (g *callGraph) onlyWayTo(f *function, targets []*function) (only *function) {
	for _, target := range targets {
		entered := g.enteredBy(target)
		// A JIT may have patched the call since, and the dynamic linker runs in a callee's place.
		mayHaveJumped := entered.jumpsAnywhere && target.Region.Code == nil && !program.IsDynamicLinker(f.Region)
		if mayHaveJumped || slices.Contains(entered.functions, f) {
			if only != nil {
				return nil
			}
			only = target
		}
	}
	return only
}

// isPartOf reports whether part is a piece or a version of f, or runs in its frame.
func (g *callGraph) isPartOf(part, f *function) bool {
	jumpsInFrame := func(c call) bool { return c.InFrame && slices.Contains(c.callees, part) }
	return part.SameSource(f) || slices.ContainsFunc(g.jumpsOf(f), jumpsInFrame)
}

// cannotEnter reports whether the code rules out that a call of the targets has led to f. The stack is
// then in the middle of a change, as in longjmp, or was misread.
func (g *callGraph) cannotEnter(targets []*function, f *function) bool {
	if len(targets) == 0 || program.IsDynamicLinker(f.Region) || f.StartsInFrame() {
		return false
	}
	// VMs switch frames and stacks in ways of their own.
	isOpen := func(e *function) bool {
		analysis := e.Analysis()
		return e.SameSource(f) || program.CompilerOf(e.Region) != program.Native || analysis.JumpsInFrame || analysis.FallsThrough
	}
	return !slices.ContainsFunc(targets, func(target *function) bool {
		entered := g.enteredBy(target)
		return entered.jumpsAnywhere || slices.ContainsFunc(entered.functions, isOpen)
	})
}

// otherCallee is the route where the code contradicts a link.
var otherCallee = &route{steps: []routeStep{unknownStep}, doubt: samples.OtherCallee, refusal: "the call cannot have entered the frame's function"}

// routeOfLink returns what stands between a function and the return address in its own frame.
func (m *Mender) routeOfLink(callee *function, outer *samples.Frame) *route {
	// This is asked of many links in mid-stack, so the answers are in a flat table.
	key := memo.Key(uint64(callee.ID()), uint64(outer.ID()))
	number, known := m.links.numbers.Find(key)
	if !known {
		r := m.findRouteOfLink(callee, outer)
		number = m.links.numbers.Intern(key, func() uint32 {
			added := m.links.count.Add(1) - 1
			*m.links.routes.At(added) = r
			return added
		})
	}
	return *m.links.routes.Get(number)
}

// linkRoutes remembers the routes of links, by their function and their outer frame.
type linkRoutes struct {
	numbers memo.Index
	routes  memo.Array[*route]
	count   atomic.Uint32
}

func (m *Mender) findRouteOfLink(callee *function, outer *samples.Frame) *route {
	region := m.returnPointOf(outer).region
	// The last few bytes mostly do. But other bytes can look like a call, so they prove no fault.
	targets := m.code.Callees(region, m.code.CallAtGlance(outer))
	leadsThere := func(f *function) bool { return slices.Contains(m.graph.enteredBy(f).functions, callee) }
	// In a JIT's code no fault is looked for, and its stubs jump anywhere.
	if !slices.ContainsFunc(targets, leadsThere) && region.Code == nil {
		targets = m.code.Callees(region, m.callBefore(outer).Call)
		if m.graph.cannotEnter(targets, callee) {
			return otherCallee
		}
	}
	r := new(route)
	r.addTailCalls(m.graph.tailCalls(targets, callee))
	return r
}
