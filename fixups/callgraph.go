package fixups

import (
	"cmp"
	"slices"
	"sort"

	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/codeindex/program"
	"github.com/stackmend/stackmend/internal/memo"
)

// This file answers one question from the code alone: once a function is called, what can run before
// anything changes fp? Suppose that Disk::put, of the example in doc.go, gets to crc by way of two
// more functions with no frame record:
//
//	Disk::put ──call──▶ digest ──jump──▶ sum ──call──▶ crc
//	                                      └───call──▶ (through a pointer)
//
//	reach of digest:  entered   digest, sum     they return straight to whoever called digest
//	                  arrivals  digest and sum from that caller, crc from sum
//	                  indirect  the call in sum
//
// A call that is made with a frame record is not followed, as the walk would have found that record.

type function = program.Function

// maxArrivals bounds the steps that are followed from one function.
const maxArrivals = 1000

// callGraph reads calls from the code, each function's when they are first asked for.
type callGraph struct {
	code *program.Program
	seen *sightings
	// nodes is by the function's ID.
	nodes memo.Array[node]
}

type node struct {
	jumps          memo.Lazy[[]call]
	framelessCalls memo.Lazy[[]call]
	entered        memo.Lazy[entered]
	reach          memo.Lazy[reach]
	below          memo.Lazy[below]
}

// call is a call or a jump out of a function.
type call struct {
	framestate.Call
	in *function
	// callees are those that the code names. There are none for an indirect call, and several where
	// the dynamic linker had a choice.
	callees []*function
}

// jumpsOf returns a function's jumps to other code.
func (g *callGraph) jumpsOf(f *function) []call {
	return *g.nodes.At(f.ID()).jumps.Get(func() (jumps []call) {
		for c := range f.Calls() {
			if c.Tail {
				jumps = append(jumps, call{c, f, g.code.Callees(f.Region, c)})
			}
		}
		return jumps
	})
}

// framelessCallsOf returns the calls that a function makes with fp as its caller left it.
func (g *callGraph) framelessCallsOf(f *function) []call {
	return *g.nodes.At(f.ID()).framelessCalls.Get(func() (calls []call) {
		for c := range f.Calls() {
			if !c.Tail && c.FP != framestate.FPOwn && g.leavesFPIntact(f, c) {
				calls = append(calls, call{c, f, g.code.Callees(f.Region, c)})
			}
		}
		return calls
	})
}

// leavesFPIntact reports whether a call without a frame record can be one on the way to a gap.
// Code that is free to use fp leaves no sound chain, unless a sample shows otherwise. A function
// that never returns reports a fatal error, unless a sample shows that too.
func (g *callGraph) leavesFPIntact(f *function, c framestate.Call) bool {
	if c.FP != framestate.FPCallers {
		return g.seen.of(f).keptFP
	}
	return f.HasReturn() || len(g.jumpsOf(f)) > 0 || g.seen.of(f).ran
}

// entered is a function and all that it can go on to by jumps.
type entered struct {
	functions []*function
	// jumpsAnywhere is set if one of them makes a tail call whose target is not known.
	jumpsAnywhere bool
}

func (g *callGraph) enteredBy(f *function) *entered {
	return g.nodes.At(f.ID()).entered.Get(func() entered {
		e := entered{functions: []*function{f}}
		for i := 0; i < len(e.functions); i++ {
			for _, jump := range g.jumpsOf(e.functions[i]) {
				if len(jump.callees) == 0 || len(e.functions) >= maxArrivals {
					e.jumpsAnywhere = true
				} else {
					e.functions = appendNew(e.functions, jump.callees...)
				}
			}
		}
		return e
	})
}

// reach is all that can run after a call of one function, its start, while fp stays as it is.
type reach struct {
	// arrivals are sorted by callee.
	arrivals []arrival
	// indirect are the calls and jumps on the way whose target the code does not name.
	indirect []indirectCall
}

// arrival is one way into a function.
type arrival struct {
	callee *function
	// caller is the frameless function that callee returns to, or nil for whoever called the start.
	caller *function
	// target is what the caller's instruction names. It is callee, or went on to it by jumps.
	target *function
}

// indirectCall is a call or a jump through a pointer.
type indirectCall struct {
	*call
	// caller is as in an [arrival], for whatever it enters.
	caller *function
	// seen is what samples show at a call that is made with a frame record, or else nil.
	seen *seenAtCall
}

func (g *callGraph) reachOf(start *function) *reach {
	return g.nodes.At(start.ID()).reach.Get(func() (r reach) {
		r.arrive(g, arrival{callee: start, target: start})
		return r
	})
}

// arrive adds an arrival, and follows the callee's jumps and frameless calls.
func (r *reach) arrive(g *callGraph, a arrival) {
	known, place := r.arrivalsAt(a.callee)
	if slices.Contains(known, a) {
		return
	}
	r.arrivals = slices.Insert(r.arrivals, place, a)
	jumps, calls := g.jumpsOf(a.callee), g.framelessCallsOf(a.callee)
	for i := range jumps {
		r.follow(g, &jumps[i], a.caller, a.target)
	}
	for i := range calls {
		r.follow(g, &calls[i], a.callee, nil)
	}
}

// follow adds the arrivals at a call's callees. A jump passes on the target of the call before it.
func (r *reach) follow(g *callGraph, c *call, caller, target *function) {
	if len(c.callees) == 0 || len(r.arrivals) >= maxArrivals {
		r.indirect = appendNew(r.indirect, indirectCall{call: c, caller: caller})
		return
	}
	for _, callee := range c.callees {
		r.arrive(g, arrival{callee, caller, cmp.Or(target, callee)})
	}
}

// arrivalsAt returns the ways into f, and the place for one more.
func (r *reach) arrivalsAt(f *function) (arrivals []arrival, end int) {
	end = sort.Search(len(r.arrivals), func(i int) bool { return r.arrivals[i].callee.ID() > f.ID() })
	start := end
	for start > 0 && r.arrivals[start-1].callee == f {
		start--
	}
	return r.arrivals[start:end], end
}

// leadsTo reports whether f can run after a call of start, with fp unchanged.
func (g *callGraph) leadsTo(start, f *function) bool {
	arrivals, _ := g.reachOf(start).arrivalsAt(f)
	return len(arrivals) > 0
}

// below is all that can run while fp points at one function's frame record.
type below struct {
	// reaches are those of the functions that it calls by name.
	reaches []*reach
	// indirect has its own indirect calls, and those in the reaches.
	indirect []indirectCall
}

func (g *callGraph) belowOf(owner *function) *below {
	return g.nodes.At(owner.ID()).below.Get(func() (b below) {
		known, listed := map[*function]bool{}, map[indirectCall]bool{}
		for c := range owner.Calls() {
			if c.Tail || c.FP != framestate.FPOwn {
				continue
			}
			callees := g.code.Callees(owner.Region, c)
			if len(callees) == 0 {
				seen := g.seen.at(returnPoint{owner.Region, c.End})
				b.indirect = append(b.indirect, indirectCall{call: &call{c, owner, nil}, seen: seen})
			}
			for _, callee := range callees {
				if !known[callee] {
					known[callee] = true
					b.reaches = append(b.reaches, g.reachOf(callee))
				}
			}
		}
		for _, r := range b.reaches {
			for _, c := range r.indirect {
				if !listed[c] {
					listed[c] = true
					b.indirect = append(b.indirect, c)
				}
			}
		}
		return b
	})
}

func appendNew[T comparable](set []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(set, item) {
			set = append(set, item)
		}
	}
	return set
}
