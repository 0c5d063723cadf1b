package fixups

import (
	"slices"
	"sort"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/codeindex/program"
	"github.com/stackmend/stackmend/internal/memo"
)

type function = program.Function

const (
	// maxExplored bounds the steps that are followed from one function.
	maxExplored = 1000
	// maxCallees is the most callees that an indirect call can have and still tell anything.
	maxCallees = 32
)

// callGraph joins what the code says of calls with what the samples show of indirect ones.
type callGraph struct {
	code *program.Program
	seen func() *sightings
	// nodes is by the function's ID.
	nodes memo.Array[node]
}

type node struct {
	exits   memo.Lazy[[]edge]
	descent memo.Lazy[descent]
	shadow  memo.Lazy[*shadow]
}

// edge is a call or a tail jump, with the callees that the code names. It is open if that is none.
type edge struct {
	framestate.Call
	callees []*function
}

// exitsOf returns the calls and jumps that a function makes while it has no frame record.
func (g *callGraph) exitsOf(f *function) []edge {
	return *g.nodes.At(f.ID()).exits.Get(func() (edges []edge) {
		for call := range f.Calls() {
			if call.Tail || call.FP != framestate.FPOwn {
				edges = append(edges, edge{call, g.code.Callees(f.Region, call)})
			}
		}
		return edges
	})
}

// descent is all that a call of one function can lead to while fp stays as it is.
type descent struct {
	// calls are sorted by callee. The maker of the first call is nil.
	calls []possibleCall
	// open lists, in the same way, those whose calls may end up in unknown functions.
	open []*function
	// entered are the function and those that it can reach by tail jumps.
	entered []*function
}

type possibleCall struct {
	calleeID uint32
	caller   *function
}

func (g *callGraph) descentOf(f *function) *descent {
	return g.nodes.At(f.ID()).descent.Get(func() (d descent) {
		d.enter(g, []*function{f}, nil)
		return d
	})
}

// callsOf returns the calls of f, and the place for one more.
func (d *descent) callsOf(f *function) (calls []possibleCall, end int) {
	if f == nil {
		return nil, 0
	}
	end = sort.Search(len(d.calls), func(i int) bool { return d.calls[i].calleeID > f.ID() })
	start := end
	for start > 0 && d.calls[start-1].calleeID == f.ID() {
		start--
	}
	return d.calls[start:end], end
}

func (d *descent) enter(g *callGraph, callees []*function, caller *function) {
	if len(callees) == 0 {
		d.open = appendNew(d.open, caller)
	}
	for _, f := range callees {
		call := possibleCall{f.ID(), caller}
		known, place := d.callsOf(f)
		if slices.Contains(known, call) {
			continue
		}
		if len(d.calls) == maxExplored {
			d.open = appendNew(d.open, caller)
			return
		}
		if d.calls = slices.Insert(d.calls, place, call); caller == nil {
			d.entered = append(d.entered, f)
		}
		for _, e := range g.exitsOf(f) {
			switch {
			case e.Tail:
				d.enter(g, e.callees, caller)
			case e.FP == framestate.FPCallers || g.seen().sparing.has(f):
				d.enter(g, e.callees, f)
			}
		}
	}
}

func (g *callGraph) jumpsAnywhere(f *function) bool { return slices.Contains(g.descentOf(f).open, nil) }

// callees are the functions that one or more calls enter.
type callees struct {
	// named are those that the code names, and seen those that only samples show.
	named, seen []*function
	// open is set if the code leaves room for others, and crowded if samples show too many.
	open, crowded bool
}

func (g *callGraph) calleesOf(in *codeindex.Region, call framestate.Call) callees {
	c := callees{named: g.code.Callees(in, call)}
	if c.open = len(c.named) == 0 || slices.ContainsFunc(c.named, g.jumpsAnywhere); c.open {
		if c.seen = g.seen().callees[returnPoint{in, call.End}]; len(c.seen) > maxCallees {
			c.seen, c.crowded = nil, true
		}
	}
	return c
}

// entered returns the functions that may be running once the callees have made their tail jumps.
func (g *callGraph) entered(c callees) (functions []*function) {
	for _, f := range slices.Concat(c.named, c.seen) {
		functions = appendNew(functions, g.descentOf(f).entered...)
	}
	return functions
}

// shadow is all that can run while fp points at the frame record of one function, its owner. A
// frame-pointer walk from any of it skips the owner.
type shadow struct {
	// named and seen are the descents of the owner's callees.
	named, seen []*descent
	// open lists those whose calls may end up in unknown functions. The owner is nil.
	open []*function
	// ownerStartsInFrame is set if others have built its record.
	ownerStartsInFrame bool
}

func (g *callGraph) shadowOf(owner *function) *shadow {
	return *g.nodes.At(owner.ID()).shadow.Get(func() *shadow {
		s, known := &shadow{ownerStartsInFrame: owner.StartsInFrame()}, map[*function]bool{}
		add := func(descents []*descent, functions []*function) []*descent {
			for _, f := range functions {
				if !known[f] {
					d := g.descentOf(f)
					known[f], descents, s.open = true, append(descents, d), appendNew(s.open, d.open...)
				}
			}
			return descents
		}
		var seen []*function
		for call := range owner.Calls() {
			if !call.Tail && call.FP == framestate.FPOwn {
				c := g.calleesOf(owner.Region, call)
				if len(c.named) == 0 && allOneFunction(c.seen) {
					c.named = c.seen // as a JIT's static calls, which go through a table
				}
				if s.named, seen = add(s.named, c.named), append(seen, c.seen...); c.open {
					s.open = appendNew(s.open, nil)
				}
			}
		}
		s.seen = add(nil, seen)
		return s
	})
}

// names reports whether the code itself shows a way to f.
func (s *shadow) names(f *function) bool {
	return slices.ContainsFunc(s.named, func(d *descent) bool {
		calls, _ := d.callsOf(f)
		return len(calls) > 0
	})
}

// callers returns who may call f in the shadow. The owner is nil.
func (s *shadow) callers(f *function) (callers []*function) {
	for _, descents := range [...][]*descent{s.named, s.seen} {
		for _, d := range descents {
			calls, _ := d.callsOf(f)
			for _, call := range calls {
				callers = appendNew(callers, call.caller)
			}
		}
	}
	return callers
}

func (s *shadow) ownerIsOpen() bool { return slices.Contains(s.open, nil) }

func appendNew(set []*function, more ...*function) []*function {
	for _, f := range more {
		if !slices.Contains(set, f) {
			set = append(set, f)
		}
	}
	return set
}
