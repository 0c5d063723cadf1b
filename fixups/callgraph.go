package fixups

import (
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/memo"
)

type function = codeindex.Function

const (
	// maxExplored bounds the steps that are followed from one function.
	maxExplored = 1000
	// maxCallees is the most callees that an indirect call can have and still tell anything.
	maxCallees = 32
)

// callGraph joins what the code says of calls with what the samples show of indirect ones.
type callGraph struct {
	seen     func() *sightings
	exits    memo.Once[*function, []edge]
	descents memo.Once[*function, *descent]
	shadows  memo.Once[*function, *shadow]
}

// edge is a call or a tail jump, with the callees that the code names. It is open if that is none.
type edge struct {
	framestate.Call
	callees []*function
}

// exitsOf returns the calls and jumps that a function makes while it has no frame record.
func (g *callGraph) exitsOf(f *function) []edge {
	return g.exits.Get(f, func() (edges []edge) {
		for call := range f.Calls() {
			if call.Tail || call.FP != framestate.FPOwn {
				edges = append(edges, edge{call, f.Region.Callees(call)})
			}
		}
		return edges
	})
}

// descent is all that a call of one function can lead to while fp stays as it is.
type descent struct {
	// callers lists who may call each such function. The maker of the first call is nil.
	callers map[*function][]*function
	// open lists, in the same way, those whose calls may end up in unknown functions.
	open []*function
	// entered are the function and those that it can reach by tail jumps.
	entered []*function

	steps int
}

func (g *callGraph) descentOf(f *function) *descent {
	return g.descents.Get(f, func() *descent {
		d := &descent{callers: map[*function][]*function{}}
		d.enter(g, []*function{f}, nil)
		return d
	})
}

func (d *descent) enter(g *callGraph, callees []*function, caller *function) {
	if len(callees) == 0 {
		d.open = appendNew(d.open, caller)
	}
	for _, f := range callees {
		if slices.Contains(d.callers[f], caller) {
			continue
		}
		if d.steps++; d.steps > maxExplored {
			d.open = appendNew(d.open, caller)
			return
		}
		if d.callers[f] = append(d.callers[f], caller); caller == nil {
			d.entered = append(d.entered, f)
		}
		for _, e := range g.exitsOf(f) {
			switch {
			case e.Tail:
				d.enter(g, e.callees, caller)
			case e.FP == framestate.FPCallers || g.seen().sparing[f]:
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
	c := callees{named: in.Callees(call)}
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
}

func (g *callGraph) shadowOf(owner *function) *shadow {
	return g.shadows.Get(owner, func() *shadow {
		s, known := new(shadow), map[*function]bool{}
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
	return slices.ContainsFunc(s.named, func(d *descent) bool { return d.callers[f] != nil })
}

// callers returns who may call f in the shadow. The owner is nil.
func (s *shadow) callers(f *function) (callers []*function) {
	for _, descents := range [...][]*descent{s.named, s.seen} {
		for _, d := range descents {
			callers = appendNew(callers, d.callers[f]...)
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
