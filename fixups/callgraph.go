package fixups

import (
	"cmp"
	"slices"

	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/codeindex/program"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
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

// callGraph follows the calls that package program finds in the code. Which of them count depends on
// what the samples show, so it belongs to one input.
type callGraph struct {
	seen *sightings
	// These are by the function's ID.
	reaches memo.Flat[reach]
	belows  memo.Flat[below]
}

// reach is all that can run after a call of one function, its start, while fp stays as it is.
type reach struct {
	// arrivals are sorted by their callees' IDs.
	arrivals []arrival
	ids      []uint64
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
	*framestate.Call
	in *function
	// caller is as in an [arrival], for whatever it enters.
	caller *function
	// seen is what samples show at a call that is made with a frame record, or else nil.
	seen *seenAtCall
}

func (g *callGraph) reachOf(start *function) *reach {
	return g.reaches.Get(start.ID(), func() (r reach) {
		r.arrive(g, arrival{callee: start, target: start})
		return r
	})
}

// arrive adds an arrival, and follows the callee's jumps and frameless calls.
//
// Code that is free to use fp leaves no sound chain, unless a sample shows otherwise. A function
// that never returns reports a fatal error, unless a sample shows that too.
func (r *reach) arrive(g *callGraph, a arrival) {
	known, place := r.arrivalsAt(a.callee)
	if slices.Contains(known, a) {
		return
	}
	r.arrivals, r.ids = slices.Insert(r.arrivals, place, a), slices.Insert(r.ids, place, a.callee.ID())
	f := a.callee
	if f.KeepsItsRecord() {
		return
	}
	r.follow(g, f, f.Jumps(), a.caller, a.target)
	if f.HasCallWith(framestate.FPCallers) && (f.HasReturn() || !f.Jumps().IsEmpty() || g.seen.ran(f)) {
		r.follow(g, f, f.CallsWith(framestate.FPCallers), f, nil)
	}
	if f.HasCallWith(framestate.FPAnything) && g.seen.keptFP(f) {
		r.follow(g, f, f.CallsWith(framestate.FPAnything), f, nil)
	}
}

// unfollowed stands for the calls beyond [maxArrivals], which may lead anywhere.
var unfollowed = framestate.Call{Tail: true}

// follow adds the arrivals behind a function's exits. A jump passes on the target of the call before it.
func (r *reach) follow(g *callGraph, in *function, exits *program.Exits, caller, target *function) {
	for i := range exits.Indirect {
		r.indirect = append(r.indirect, indirectCall{Call: &exits.Indirect[i], in: in, caller: caller})
	}
	for _, callee := range exits.Callees {
		if len(r.arrivals) >= maxArrivals {
			r.indirect = append(r.indirect, indirectCall{Call: &unfollowed, in: in, caller: caller})
			return
		}
		r.arrive(g, arrival{callee, caller, cmp.Or(target, callee)})
	}
}

// arrivalsAt returns the ways into f, and the place for one more.
func (r *reach) arrivalsAt(f *function) (arrivals []arrival, end int) {
	start, _ := slices.BinarySearch(r.ids, f.ID())
	for end = start; end < len(r.ids) && r.ids[end] == f.ID(); {
		end++
	}
	return r.arrivals[start:end], end
}

// arrivalsAfter returns the ways into f after a call of start, with fp unchanged.
func (g *callGraph) arrivalsAfter(start, f *function) []arrival {
	if start != f && start.KeepsItsRecord() {
		return nil
	}
	arrivals, _ := g.reachOf(start).arrivalsAt(f)
	return arrivals
}

// below is all that can run while fp points at one function's frame record.
type below struct {
	// callees are the functions that it calls by name, and reaches those of the ones that lead on.
	callees []*function
	reaches []*reach
	// indirect has its own indirect calls, and those in the reaches.
	indirect []indirectCall
}

func (g *callGraph) belowOf(owner *function) *below {
	return g.belows.Get(owner.ID(), func() below {
		exits := owner.CallsWith(framestate.FPOwn)
		b := below{callees: exits.Callees}
		for _, callee := range exits.Callees {
			if !callee.KeepsItsRecord() {
				r := g.reachOf(callee)
				b.reaches, b.indirect = append(b.reaches, r), append(b.indirect, r.indirect...)
			}
		}
		b.indirect = distinct(b.indirect)
		for i, call := range exits.Indirect {
			seen := g.seen.at(program.Point{Image: owner.Image, Address: samples.Address{Raw: call.End}})
			b.indirect = append(b.indirect, indirectCall{Call: &exits.Indirect[i], in: owner, seen: seen})
		}
		return b
	})
}

// distinct drops the repeats from a list, in place.
func distinct[T comparable](list []T) []T {
	const short = 16
	if len(list) <= short {
		return appendNew(list[:0], list...)
	}
	known := make(map[T]struct{}, len(list))
	return slices.DeleteFunc(list, func(item T) bool {
		before := len(known)
		known[item] = struct{}{}
		return len(known) == before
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
