package fixups

import (
	"slices"
	"sync"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// CallSites names the functions that a frame-pointer walk skipped, from the call instruction
// before the next return address. It serves one input, and is safe for concurrent use.
type CallSites struct {
	graph  callGraph
	routes memo.Once[routeKey, *route]
}

// NewCallSites returns the source for an input. It reads the batches once, if it has to.
func NewCallSites(code *codeindex.Index, batches Batches) *CallSites {
	return &CallSites{graph: callGraph{seen: sync.OnceValue(func() *sightings { return gatherSightings(code, batches) })}}
}

type routeKey struct {
	inner    *function
	outer    *samples.Frame
	doubtful bool
}

// route is how control got from the outer side of a gap to the inner, as far as it is known.
type route struct {
	// via are frameless functions, from the inner one's caller on.
	via []*function
	// partial is set if the caller of the last of them, or of the inner function, is not known.
	partial bool
	// owners are the versions that a JIT has made of the function whose frame record the walk
	// used, youngest first. A partial route may have none.
	owners []*function
	// noGap is set if the outer side calls the inner itself.
	noGap bool
	// refusal says why nothing is known.
	refusal string
}

// frames returns the route's frames, innermost first, if their code is live.
func (r *route) frames(view *codeindex.View, missing *samples.Frame) (frames []*samples.Frame, live bool) {
	add := func(f *function) bool {
		frame := view.Frame(samples.Address{Raw: f.Start(), Kind: samples.Exact}, samples.CallSite)
		if frame.Stale || codeindex.RegionOf(frame) != f.Region {
			return false
		}
		frames = append(frames, frame)
		return true
	}
	for _, f := range r.via {
		if !add(f) {
			return nil, false
		}
	}
	if r.partial {
		frames = append(frames, missing)
	}
	live = len(r.owners) == 0 || slices.ContainsFunc(r.owners, add)
	return frames, live
}

func (c *CallSites) route(g gap, before *callBefore, j Journal) *route {
	region := codeindex.RegionOf(g.outer)
	switch {
	case g.site.State.Signal:
		return &route{refusal: "a signal interrupted the caller"}
	case region == nil || g.outer.Stale:
		return &route{refusal: "the call's code is not known"}
	}
	call := before.Call
	if !before.found {
		call = framestate.Call{End: g.outer.Address.Raw}
	} else if j.Explaining() {
		explainCall(call, j)
	}
	key := routeKey{g.site.Function, g.outer, g.doubtful()}
	return c.routes.Get(key, func() *route { return c.find(key, call) })
}

func explainCall(call framestate.Call, j Journal) {
	switch call.Kind {
	case framestate.Direct:
		j.Explain("the instruction at %#x calls %#x", call.Address, call.Target)
	case framestate.ThroughSlot:
		j.Explain("the instruction at %#x calls through the slot at %#x", call.Address, call.Target)
	default:
		j.Explain("the call at %#x is indirect, so other samples must show its callees", call.Address)
	}
}

// find works out the route across a gap whose outer side made a call.
func (c *CallSites) find(key routeKey, call framestate.Call) *route {
	callees := c.graph.calleesOf(codeindex.RegionOf(key.outer), call)
	if callees.crowded {
		return &route{refusal: severalCallers}
	}
	entered := c.graph.entered(callees)
	reaches := func(f *function) bool { return c.graph.shadowOf(f).callers(key.inner) != nil }
	if !callees.open && slices.Contains(entered, key.inner) && !slices.ContainsFunc(entered, reaches) {
		return &route{noGap: true}
	}
	owners := c.withoutColdParts(c.owners(key, entered, callees.open))
	if len(owners) == 0 {
		return &route{refusal: "no callee of the call is known to lead to the frame"}
	}
	via, whole := c.trace(key.inner, owners)
	switch {
	case !allOneFunction(owners):
		// They may still agree on the way's last steps.
		if len(via) == 0 || slices.ContainsFunc(owners, func(f *function) bool { return !reaches(f) }) {
			return &route{refusal: severalCallers}
		}
		return &route{via: via, partial: true}
	case !slices.ContainsFunc(owners, reaches):
		whole = c.callsItself(owners[0], key.inner)
	}
	return &route{via: via, partial: !whole, owners: owners}
}

const severalCallers = "the code allows several callers"

// owners returns those of the functions that the outer call enters which have the best claim to
// lead to the inner one without changing fp.
func (c *CallSites) owners(key routeKey, entered []*function, open bool) []*function {
	those := func(functions []*function, test func(*shadow) bool) []*function {
		return slices.DeleteFunc(slices.Clone(functions), func(f *function) bool { return !test(c.graph.shadowOf(f)) })
	}
	names := func(s *shadow) bool { return s.names(key.inner) }
	owners := those(entered, names)
	if open && !key.doubtful {
		// An input with few samples may show a callee at one call of a method, and not at another.
		owners = appendNew(owners, those(c.graph.seen().siblings(returnPointOf(key.outer)), names)...)
	}
	switch {
	case len(owners) > 0:
		return c.preferSeen(owners)
	case key.doubtful:
		return those(entered, func(s *shadow) bool { return s.callers(key.inner) != nil })
	}
	entered = c.preferSeen(slices.DeleteFunc(entered, c.isDispatcher))
	if owners := those(entered, func(s *shadow) bool { return s.ownerIsOpen() || s.callers(key.inner) != nil }); len(owners) > 0 {
		return owners
	}
	return those(entered, func(s *shadow) bool { return len(s.open) > 0 })
}

// withoutColdParts leaves out what a compiler has split off one of the others as seldom run. The
// two jump to each other with the frame built, but only the cold part starts so.
func (c *CallSites) withoutColdParts(functions []*function) []*function {
	return slices.DeleteFunc(slices.Clone(functions), func(f *function) bool {
		jumpsToIt := func(e edge) bool { return e.FP == framestate.FPOwn && slices.Contains(e.callees, f) }
		isHotPart := func(g *function) bool {
			return !g.StartsInFrame() && slices.ContainsFunc(c.graph.exitsOf(g), jumpsToIt)
		}
		return f.StartsInFrame() && slices.ContainsFunc(functions, isHotPart)
	})
}

// isDispatcher recognizes VM code that only passes a call on, such as a stub that first compiles
// the callee. It has a frame while it calls into the VM, but is gone when the callee runs.
func (c *CallSites) isDispatcher(f *function) bool {
	return f.Region.Code != nil && !f.HasReturn() && c.graph.jumpsAnywhere(f)
}

// trace follows the calls back from the inner function while there is one way, and reports whether
// that leads to the owners.
func (c *CallSites) trace(inner *function, owners []*function) (via []*function, whole bool) {
	for {
		var callers []*function
		for _, owner := range owners {
			callers = appendNew(callers, c.graph.shadowOf(owner).callers(inner)...)
		}
		if callers = c.preferSeen(callers); len(callers) != 1 || slices.Contains(via, callers[0]) {
			return via, false
		}
		if inner = callers[0]; inner == nil {
			return via, true
		}
		via = append(via, inner)
	}
}

// preferSeen leaves out the functions that no sample shows, such as those that report errors,
// unless that leaves none. It keeps nil.
func (c *CallSites) preferSeen(functions []*function) []*function {
	if len(functions) < 2 {
		return functions
	}
	unseen := func(f *function) bool { return f != nil && !c.graph.seen().running[f] }
	if seen := slices.DeleteFunc(slices.Clone(functions), unseen); len(seen) > 0 {
		return seen
	}
	return functions
}

// callsItself reports whether an indirect call of owner's own is the one that led to inner. A call
// into another binary may well pass through functions there that have no frame.
func (c *CallSites) callsItself(owner, inner *function) bool {
	if inner == nil || inner.Region.Code == nil && inner.Region.Mapping != owner.Region.Mapping {
		return false
	}
	open := c.preferSeen(c.graph.shadowOf(owner).open)
	isRival := func(f *function) bool { return f != nil && f.Region.Mapping == inner.Region.Mapping }
	return slices.Contains(open, nil) && !slices.ContainsFunc(open, isRival)
}

// allOneFunction reports whether the functions are at most versions of the same source.
func allOneFunction(functions []*function) bool {
	return !slices.ContainsFunc(functions, func(f *function) bool {
		a, b := f.Region.Code, functions[0].Region.Code
		return f != functions[0] && (a == nil || b == nil || a.Name != b.Name || a.File != b.File || a.Line != b.Line)
	})
}
