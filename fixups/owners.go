package fixups

import (
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/samples"
)

// candidates are the functions whose frame records may return to one call.
type candidates struct {
	callees
	// entered are those that the call leads to, and siblings those that calls like it do.
	entered, siblings []*function
}

func (c *CallSites) candidatesOf(outer *samples.Frame, call framestate.Call) *candidates {
	return *c.candidates.Get(outer, func(*samples.Frame) *candidates {
		found := &candidates{callees: c.graph.calleesOf(codeindex.RegionOf(outer), call)}
		found.entered = c.graph.entered(found.callees)
		// An input with few samples may show a callee at one call of a method, and not at another.
		if found.open && !found.crowded {
			found.siblings = c.graph.seen().siblings(returnPointOf(outer))
		}
		return found
	})
}

// owners returns the candidates with the best claim to lead to the inner function without changing
// fp.
func (c *CallSites) owners(key routeKey, from *candidates) []*function {
	those := func(functions []*function, test func(*shadow) bool) (passing []*function) {
		for _, f := range functions {
			if test(c.graph.shadowOf(f)) {
				passing = append(passing, f)
			}
		}
		return passing
	}
	names := func(s *shadow) bool { return s.names(key.inner) }
	owners := those(from.entered, names)
	if !key.doubtful {
		owners = appendNew(owners, those(from.siblings, names)...)
	}
	switch {
	case len(owners) > 0:
		return c.preferSeen(owners)
	case key.doubtful:
		return those(from.entered, func(s *shadow) bool { return s.callers(key.inner) != nil })
	}
	entered := c.preferSeen(slices.DeleteFunc(slices.Clone(from.entered), c.isDispatcher))
	if owners := those(entered, func(s *shadow) bool { return s.ownerIsOpen() || s.callers(key.inner) != nil }); len(owners) > 0 {
		return owners
	}
	return those(entered, func(s *shadow) bool { return len(s.open) > 0 })
}

// withoutColdParts leaves out what a compiler has split off one of the others as seldom run. The
// two jump to each other with the frame built, but only the cold part starts so.
func (c *CallSites) withoutColdParts(functions []*function) []*function {
	if len(functions) < 2 {
		return functions
	}
	startsInFrame := func(f *function) bool { return c.graph.shadowOf(f).ownerStartsInFrame }
	return slices.DeleteFunc(slices.Clone(functions), func(f *function) bool {
		jumpsToIt := func(e edge) bool { return e.FP == framestate.FPOwn && slices.Contains(e.callees, f) }
		isHotPart := func(g *function) bool {
			return !startsInFrame(g) && slices.ContainsFunc(c.graph.exitsOf(g), jumpsToIt)
		}
		return startsInFrame(f) && slices.ContainsFunc(functions, isHotPart)
	})
}

// isDispatcher recognizes VM code that only passes a call on, such as a stub that first compiles
// the callee. It has a frame while it calls into the VM, but is gone when the callee runs.
func (c *CallSites) isDispatcher(f *function) bool {
	return f.Region.Code != nil && !f.HasReturn() && c.graph.jumpsAnywhere(f)
}

// preferSeen leaves out the functions that no sample shows, such as those that report errors,
// unless that leaves none. It keeps nil.
func (c *CallSites) preferSeen(functions []*function) []*function {
	if len(functions) < 2 {
		return functions
	}
	unseen := func(f *function) bool { return f != nil && !c.graph.seen().running.has(f) }
	if seen := slices.DeleteFunc(slices.Clone(functions), unseen); len(seen) > 0 {
		return seen
	}
	return functions
}
