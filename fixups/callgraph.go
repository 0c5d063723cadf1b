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

// targets are the functions that may be running once a call has made all its tail jumps.
type targets struct {
	functions []*function
	// named is how many of them, at the front, the code itself leads to.
	named int
	// open is set if the code leaves room for others.
	open bool
}

func (g *callGraph) targetsOf(in *codeindex.Region, call edge) targets {
	t := targets{open: call.open}
	t.add(g, call.callees)
	if t.named = len(t.functions); t.open {
		t.add(g, g.seen().callees[returnPoint{in, call.End}])
	}
	return t
}

func (t *targets) add(g *callGraph, functions []*function) {
	for _, f := range functions {
		if len(t.functions) == maxExplored || slices.Contains(t.functions, f) {
			continue
		}
		t.functions = append(t.functions, f)
		for _, e := range g.edgesOf(f) {
			if e.Tail {
				t.open = t.open || e.open
				t.add(g, e.callees)
			}
		}
	}
}

// shadow is all that can run while fp points at one function's frame record: its callees, and
// theirs for as long as they leave fp alone. A frame-pointer walk from there skips them all.
type shadow struct {
	// callers lists who may call each such function. The owner of the record is nil.
	callers map[*function][]*function
	// named holds those of them that a call names, unlike the callees of indirect calls.
	named map[*function]bool
	// open lists, in the same way, those that make calls with unknown callees.
	open []*function
}

func (s *shadow) ownerIsOpen() bool { return slices.Contains(s.open, nil) }

func (g *callGraph) shadowOf(owner *function) *shadow {
	return g.shadows.Get(owner, func() *shadow {
		s := &shadow{callers: map[*function][]*function{}, named: map[*function]bool{}}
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
		t := g.targetsOf(f.Region, e)
		if t.open && !slices.Contains(s.open, as) {
			s.open = append(s.open, as)
		}
		for i, callee := range t.functions {
			s.named[callee] = s.named[callee] || i < t.named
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
