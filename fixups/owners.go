package fixups

import (
	"iter"
	"slices"

	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/codeindex/program"
)

// This file finds a gap's owner: the function whose frame record the walk used. In the example of
// doc.go, the chain is crc ← flush, and flush's instruction is a virtual call:
//
//	                ┌─▶ Cache::put   seen there      calls memcpy   does not fit
//	flush ── call ──┼─▶ Disk::put    in a vtable     calls crc      fits
//	                └─▶ Net::put     in a vtable     calls send     does not fit
//
// The candidates are all that the call can enter. One fits if the leaf can run below it. If two fit,
// no owner is named.

// maxSeen is the most callees that are examined at one call.
const maxSeen = 128

// search is the work on one kind of gap.
type search struct {
	*callGraph
	gapKind
	// before is the call on the gap's outer side, and targets are the callees that it names.
	before  framestate.Call
	targets []*function
	// between are the functions through which an indirect call may have led to the leaf: the leaf
	// itself, and frameless ones that can reach it.
	between []*function
}

// findOwners returns the functions that may own the gap, or why there is none.
func (s *search) findOwners() (owners []*function, refusal *route) {
	named := allEnteredBy(s.targets)
	isIndirect := len(named) == 0 || slices.ContainsFunc(s.targets, func(f *function) bool { return f.Entered().JumpsAnywhere })
	resumes := !isIndirect && slices.ContainsFunc(named, isResumer)

	if isIndirect || resumes {
		return s.ownersOfIndirectCall(named, resumes)
	}
	// A direct call names all its candidates.
	owners = s.thoseThatFit(named)
	if len(owners) == 0 && slices.Contains(named, s.leaf) {
		return nil, noGap
	}
	return orRefusal(owners)
}

// ownersOfIndirectCall begins with the callees that samples show, and stops there if it may.
func (s *search) ownersOfIndirectCall(named []*function, resumes bool) (owners []*function, refusal *route) {
	seen := s.seen.at(s.outer)
	if len(seen.callees) > maxSeen || len(seen.unread) > 0 { // code that cannot be read may call anything
		return nil, severalCallers
	}
	isJIT := s.outer.Image.Compiler == program.JIT
	if isJIT && s.before.FromTable && !s.brief {
		return nil, severalCallers // a virtual call, and nothing lists a JIT's methods
	}
	candidates := allEnteredBy(slices.Concat(s.targets, seen.callees))
	owners = s.thoseThatFit(candidates)
	samplesAreEnough := s.brief && len(owners) > 0 && seen.showsAllCommon
	// A JIT has no tables to ask, and behind a lost fp only what samples show is believed.
	if samplesAreEnough || isJIT || s.fpMayBeData {
		return orRefusal(owners)
	}

	// Else the code must show the other callees, and from here on it means nothing that one has no samples.
	s.brief = false
	isNamed := func(f *function) bool { return slices.Contains(named, f) }
	call := dispatch{s.before, s.outer.Image, slices.DeleteFunc(slices.Clone(seen.callees), isNamed)}
	unseen, ok := call.unseenCallees(s.leaf, resumes)
	if !ok {
		return nil, severalCallers
	}
	allOwners := s.thoseThatFit(allEnteredBy(slices.Concat(candidates, unseen)))
	if s.mayMissManagedOwner(owners, allOwners, resumes) {
		return nil, severalCallers
	}
	return orRefusal(allOwners)
}

// mayMissManagedOwner reports whether the true owner may call the leaf through a pointer in Go or Dart.
// Those list no pointers, so only a function that calls the leaf by name can be found.
func (s *search) mayMissManagedOwner(ownersSeen, allOwners []*function, resumes bool) bool {
	if s.outer.Image.Compiler != program.Managed || len(allOwners) == 0 {
		return false
	}
	isCalledAsMethod := s.leaf.Method() != "" && !resumes && len(ownersSeen) > 0 && !slices.ContainsFunc(ownersSeen, s.callsLeafByName)
	return isCalledAsMethod || !slices.ContainsFunc(allOwners, s.callsLeafByName)
}

func orRefusal(owners []*function) ([]*function, *route) {
	if len(owners) == 0 {
		return nil, noWay
	}
	return owners, nil
}

// allEnteredBy returns some functions and all that they can go on to by jumps, each once.
func allEnteredBy(callees []*function) []*function {
	functions := make([]*function, 0, len(callees))
	for _, callee := range callees {
		functions = append(functions, callee.Entered().Functions...)
	}
	return distinct(functions)
}

// thoseThatFit returns the candidates below which the leaf is most likely to run.
func (s *search) thoseThatFit(candidates []*function) (owners []*function) {
	s.findFunctionsBetween(candidates)
	best := possible
	if s.fpMayBeData {
		best = shown // fp may have led to any old return address
	}
	for _, f := range candidates {
		switch fit := s.fitOf(f); {
		case fit < best, fit == possible && passesCallsOn(f):
			continue
		case fit > best:
			owners, best = []*function{f}, fit
		default:
			owners = append(owners, f)
		}
	}
	return withoutColdParts(s.thoseThatRan(owners))
}

// findFunctionsBetween fills in s.between, if any candidate makes an indirect call.
func (s *search) findFunctionsBetween(candidates []*function) {
	s.between = []*function{s.leaf}
	var binaries []*program.Image
	for _, f := range candidates {
		if len(s.belowOf(f).indirect) > 0 {
			binaries = appendNew(binaries, f.Image)
		}
	}
	if len(binaries) == 0 {
		return
	}
	others := s.seen.at(s.outer).frameless
	for _, binary := range binaries {
		if !s.brief {
			others = slices.Concat(others, binary.FramelessCallbacks())
		}
	}
	for _, f := range others {
		if len(s.arrivalsAfter(f, s.leaf)) > 0 {
			s.between = appendNew(s.between, f)
		}
	}
}

func (s *search) callsLeafByName(owner *function) bool {
	below := s.belowOf(owner)
	return slices.Contains(below.callees, s.leaf) || slices.ContainsFunc(below.reaches, func(r *reach) bool {
		arrivals, _ := r.arrivalsAt(s.leaf)
		return len(arrivals) > 0
	})
}

// isResumer recognizes the stub with which a VM resumes a suspended function. It builds that one's
// frame and jumps into it, so the frame record is the function's own from then on.
func isResumer(f *function) bool {
	return f.Image.Compiler != program.Native && !f.HasReturn() && f.Analysis().JumpsInFrame
}

// fitOf says how well it is borne out that the leaf can run below a candidate.
func (s *search) fitOf(candidate *function) (best likelihood) {
	for _, how := range s.waysInto(s.leaf, candidate) {
		if best = max(best, how); best == shown {
			break
		}
	}
	return best
}

// bestWaysInto returns the likeliest of [search.waysInto].
func (s *search) bestWaysInto(f, owner *function) (ways []arrival, best likelihood) {
	for way, how := range s.waysInto(f, owner) {
		if how > best {
			ways, best = ways[:0], how
		}
		if how == best && how != ruledOut {
			ways = appendNew(ways, way)
		}
	}
	return ways, best
}

// waysInto yields the ways into a function while fp points at the owner's frame record. Their
// caller is nil where it is the owner itself.
func (s *search) waysInto(f, owner *function) iter.Seq2[arrival, likelihood] {
	return func(yield func(arrival, likelihood) bool) {
		below := s.belowOf(owner)
		if slices.Contains(below.callees, f) && !yield(arrival{callee: f, target: f}, shown) {
			return
		}
		for _, r := range below.reaches {
			arrivals, _ := r.arrivalsAt(f)
			for _, a := range arrivals {
				if !yield(a, shown) {
					return
				}
			}
		}
		for _, c := range below.indirect {
			if !s.waysThrough(c, f, yield) {
				return
			}
		}
	}
}

// waysThrough yields the ways into a function through one indirect call.
func (s *search) waysThrough(c indirectCall, f *function, yield func(arrival, likelihood) bool) bool {
	d := dispatch{Call: *c.Call, image: c.in.Image}
	if c.seen != nil {
		d.seen = c.seen.callees
	} else if !c.Tail && c.in.IsDartStub() && !f.IsWriteBarrier() {
		return true // the VM's stubs call nothing else while they have no frame
	}
	for _, callees := range [...][]*function{d.seen, s.between} {
		for _, callee := range callees {
			for _, a := range s.arrivalsAfter(callee, f) {
				if a.caller == nil {
					a.caller, a.target = c.caller, nil
				}
				if !yield(a, d.admits(callee)) {
					return false
				}
			}
		}
	}
	return true
}

// passesCallsOn recognizes VM code such as a stub that first compiles the callee. It has a frame
// while it calls into the VM, but is gone when the callee runs.
func passesCallsOn(f *function) bool {
	return f.Image.Code != nil && !f.HasReturn() && (f.Entered().JumpsAnywhere || isResumer(f))
}

// thoseThatRan leaves out the functions that no sample shows, if the gap is brief and any is left.
func (s *search) thoseThatRan(functions []*function) []*function {
	if !s.brief || len(functions) < 2 {
		return functions
	}
	ran := slices.DeleteFunc(slices.Clone(functions), func(f *function) bool { return f != nil && !s.seen.ran(f) })
	if len(ran) == 0 {
		return functions
	}
	return ran
}

// withoutColdParts leaves out what a compiler has split off one of the others as seldom run. The
// two jump to each other with the frame built, but only the cold part starts so.
func withoutColdParts(functions []*function) []*function {
	if len(functions) < 2 {
		return functions
	}
	return slices.DeleteFunc(slices.Clone(functions), func(f *function) bool {
		isHotPart := func(g *function) bool { return !g.StartsInFrame() && g.JumpsInFrameTo(f) }
		return f.StartsInFrame() && slices.ContainsFunc(functions, isHotPart)
	})
}

// allOneFunction reports whether the functions are at most a JIT's versions of one.
func allOneFunction(functions []*function) bool {
	return !slices.ContainsFunc(functions[1:], func(f *function) bool { return f.Image.Code == nil || !f.SameSource(functions[0]) })
}
