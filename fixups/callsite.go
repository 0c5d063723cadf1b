package fixups

import (
	"slices"
	"sync"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// CallSites names the functions that a frame-pointer walk skipped, from the call instruction
// before the next return address. It serves one input, and is safe for concurrent use.
type CallSites struct {
	graph      callGraph
	candidates samples.PerFrame[*candidates]
	routes     memo.Once[routeKey, *route]
}

// NewCallSites returns the source for an input. It reads the batches once, if it has to.
func NewCallSites(m *Mender, batches Batches) *CallSites {
	code := m.code
	return &CallSites{graph: callGraph{code: code, seen: sync.OnceValue(func() *sightings { return gatherSightings(code, batches) })}}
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
	// refusal says why nothing goes into the gap.
	refusal string
}

// appendFrames appends the route's frames, innermost first, if their code is live.
func (r *route) appendFrames(frames []*samples.Frame, view *codeindex.View, missing *samples.Frame) (_ []*samples.Frame, live bool) {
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

// These routes say only why there is none.
var (
	interrupted    = &route{refusal: "call-site: a signal interrupted the caller"}
	unknownCall    = &route{refusal: "call-site: the call's code is not known"}
	severalCallers = &route{refusal: "call-site: the code allows several callers"}
	noWay          = &route{refusal: "call-site: no callee of the call is known to lead to the frame"}
	direct         = &route{refusal: "call-site: the chain already has the caller"}
)

func (c *CallSites) route(g gap, before *callBefore, j Journal) *route {
	region := codeindex.RegionOf(g.outer)
	switch {
	case g.site.State.Signal:
		return interrupted
	case region == nil || g.outer.Stale:
		return unknownCall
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
	from := c.candidatesOf(key.outer, call)
	reaches := func(f *function) bool { return c.graph.shadowOf(f).callers(key.inner) != nil }
	switch {
	case from.crowded:
		return severalCallers
	case !from.open && slices.Contains(from.entered, key.inner) && !slices.ContainsFunc(from.entered, reaches):
		return direct
	}
	owners := c.withoutColdParts(c.owners(key, from))
	if len(owners) == 0 {
		return noWay
	}
	via, whole := c.trace(key.inner, owners)
	switch {
	case !allOneFunction(owners):
		// They may still agree on the way's last steps.
		if len(via) == 0 || slices.ContainsFunc(owners, func(f *function) bool { return !reaches(f) }) {
			return severalCallers
		}
		return &route{via: via, partial: true}
	case !slices.ContainsFunc(owners, reaches):
		whole = c.callsItself(owners[0], key.inner)
	}
	return &route{via: via, partial: !whole, owners: owners}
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
