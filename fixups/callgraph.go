package fixups

import (
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/memo"
)

type function = codeindex.Function

// maxExplored bounds the functions that one question may have analysed.
const maxExplored = 1000

// callGraph joins what the code says of calls with what the samples show of indirect ones.
type callGraph struct {
	seen    func() *sightings
	edges   memo.Once[*function, []edge]
	shadows memo.Once[*function, *shadow]
}

// edge is a call or a tail jump.
type edge struct {
	framestate.Call
	callees []*function
	// open is set if there may be other callees.
	open bool
}

func (g *callGraph) edgesOf(f *function) []edge {
	return g.edges.Get(f, func() (edges []edge) {
		for call := range f.Calls() {
			edges = append(edges, g.edge(f.Region, call))
		}
		return edges
	})
}

func (g *callGraph) edge(in *codeindex.Region, call framestate.Call) edge {
	if callees := in.Callees(call); len(callees) > 0 {
		return edge{Call: call, callees: callees}
	}
	return edge{Call: call, open: true}
}

// entered returns the functions that may be running once a call has made all its tail jumps, and
// whether the code leaves room for others.
func (g *callGraph) entered(in *codeindex.Region, call edge) (functions []*function, open bool) {
	add := func(more []*function) {
		for _, f := range more {
			if len(functions) < maxExplored && !slices.Contains(functions, f) {
				functions = append(functions, f)
			}
		}
	}
	add(call.callees)
	open = call.open
	followed := 0
	follow := func() {
		for ; followed < len(functions); followed++ {
			for _, e := range g.edgesOf(functions[followed]) {
				if e.Tail {
					add(e.callees)
					open = open || e.open
				}
			}
		}
	}
	if follow(); open {
		add(g.seen().callees[returnPoint{in, call.End}])
		follow()
	}
	return functions, open
}

// shadow is all that can run while fp points at one function's frame record: its callees, and
// theirs for as long as they leave fp alone. A frame-pointer walk from there skips them all.
type shadow struct {
	// callers lists who may call each such function. The owner of the record is nil.
	callers map[*function][]*function
	// open lists, in the same way, those that make calls with unknown callees.
	open []*function
}

func (g *callGraph) shadowOf(owner *function) *shadow {
	return g.shadows.Get(owner, func() *shadow {
		s := &shadow{callers: map[*function][]*function{}}
		queue := s.addCalls(g, owner, nil, framestate.FPOwn)
		for i := 0; i < min(len(queue), maxExplored); i++ {
			queue = append(queue, s.addCalls(g, queue[i], queue[i], framestate.FPCallers)...)
		}
		return s
	})
}

// addCalls notes the calls that f makes with fp in a given use, and returns the new callees.
func (s *shadow) addCalls(g *callGraph, f, as *function, fp framestate.FPUse) (added []*function) {
	for _, e := range g.edgesOf(f) {
		spared := fp == framestate.FPCallers && e.FP == framestate.FPAnything && g.seen().sparing[f]
		if e.Tail || e.FP != fp && !spared {
			continue
		}
		callees, open := g.entered(f.Region, e)
		if open && !slices.Contains(s.open, as) {
			s.open = append(s.open, as)
		}
		for _, callee := range callees {
			callers, known := s.callers[callee]
			if !known {
				added = append(added, callee)
			}
			if !slices.Contains(callers, as) {
				s.callers[callee] = append(callers, as)
			}
		}
	}
	return added
}
