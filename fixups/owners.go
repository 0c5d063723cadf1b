package fixups

import (
	"slices"

	"github.com/stackmend/stackmend/codeindex"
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
	named := s.allEnteredBy(s.targets)
	isIndirect := len(named) == 0 || slices.ContainsFunc(s.targets, func(f *function) bool { return s.enteredBy(f).jumpsAnywhere })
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
	isJIT := program.CompilerOf(s.outer.region) == program.JIT
	if isJIT && s.before.FromTable && !s.brief {
		return nil, severalCallers // a virtual call, and nothing lists a JIT's methods
	}
	candidates := s.allEnteredBy(slices.Concat(s.targets, seen.callees))
	owners = s.thoseThatFit(candidates)
	samplesAreEnough := s.brief && len(owners) > 0 && seen.showsAllCommonCallees()
	// A JIT has no tables to ask, and behind a lost fp only what samples show is believed.
	if samplesAreEnough || isJIT || s.fpMayBeData {
		return orRefusal(owners)
	}

	// Else the code must show the other callees, and from here on it means nothing that one has no samples.
	s.brief = false
	isNamed := func(f *function) bool { return slices.Contains(named, f) }
	call := dispatch{s.before, s.outer.region, slices.DeleteFunc(slices.Clone(seen.callees), isNamed)}
	unseen, ok := s.unseenCallees(call, s.leaf, resumes)
	if !ok {
		return nil, severalCallers
	}
	allOwners := s.thoseThatFit(s.allEnteredBy(slices.Concat(candidates, unseen)))
	if s.mayMissManagedOwner(owners, allOwners, resumes) {
		return nil, severalCallers
	}
	return orRefusal(allOwners)
}

// mayMissManagedOwner reports whether the true owner may call the leaf through a pointer in Go or Dart.
// Those list no pointers, so only a function that calls the leaf by name can be found.
func (s *search) mayMissManagedOwner(ownersSeen, allOwners []*function, resumes bool) bool {
	if program.CompilerOf(s.outer.region) != program.Managed || len(allOwners) == 0 {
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
func (g *callGraph) allEnteredBy(callees []*function) (functions []*function) {
	known := map[*function]bool{}
	for _, callee := range callees {
		for _, f := range g.enteredBy(callee).functions {
			if !known[f] {
				known[f] = true
				functions = append(functions, f)
			}
		}
	}
	return functions
}

// thoseThatFit returns the candidates below which the leaf is most likely to run.
func (s *search) thoseThatFit(candidates []*function) (owners []*function) {
	s.findFunctionsBetween(candidates)
	best := possible
	if s.fpMayBeData {
		best = shown // fp may have led to any old return address
	}
	for _, f := range candidates {
		switch _, fit := s.waysInto(s.leaf, f); {
		case fit < best, fit == possible && s.passesCallsOn(f):
			continue
		case fit > best:
			owners, best = []*function{f}, fit
		default:
			owners = append(owners, f)
		}
	}
	return s.withoutColdParts(s.thoseThatRan(owners))
}

// findFunctionsBetween fills in s.between, if any candidate makes an indirect call.
func (s *search) findFunctionsBetween(candidates []*function) {
	s.between = []*function{s.leaf}
	var binaries []*codeindex.Region
	for _, f := range candidates {
		if len(s.belowOf(f).indirect) > 0 {
			binaries = appendNew(binaries, f.Region)
		}
	}
	if len(binaries) == 0 {
		return
	}
	others := s.seen.at(s.outer).frameless
	for _, binary := range binaries {
		if !s.brief {
			others = slices.Concat(others, s.code.FramelessCallbacks(binary))
		}
	}
	for _, f := range others {
		if s.leadsTo(f, s.leaf) {
			s.between = appendNew(s.between, f)
		}
	}
}

func (s *search) callsLeafByName(owner *function) bool {
	return slices.ContainsFunc(s.belowOf(owner).reaches, func(r *reach) bool {
		arrivals, _ := r.arrivalsAt(s.leaf)
		return len(arrivals) > 0
	})
}

// isResumer recognizes the stub with which a VM resumes a suspended function. It builds that one's
// frame and jumps into it, so the frame record is the function's own from then on.
func isResumer(f *function) bool {
	return program.CompilerOf(f.Region) != program.Native && !f.HasReturn() && f.Analysis().JumpsInFrame
}

// waysInto returns the best ways into a function while fp points at the owner's frame record. Their
// caller is nil where it is the owner itself.
func (s *search) waysInto(f, owner *function) (ways []arrival, best likelihood) {
	add := func(way arrival, how likelihood) {
		if how > best {
			ways, best = nil, how
		}
		if how == best && how != ruledOut {
			ways = appendNew(ways, way)
		}
	}
	below := s.belowOf(owner)
	for _, r := range below.reaches {
		arrivals, _ := r.arrivalsAt(f)
		for _, a := range arrivals {
			add(a, shown)
		}
	}
	for _, c := range below.indirect {
		d := dispatch{Call: c.Call, region: c.in.Region}
		if c.seen != nil {
			d.seen = c.seen.callees
		} else if !c.Tail && c.in.IsDartStub() && !f.IsWriteBarrier() {
			continue // the VM's stubs call nothing else while they have no frame
		}
		for _, callees := range [...][]*function{d.seen, s.between} {
			for _, callee := range callees {
				arrivals, _ := s.reachOf(callee).arrivalsAt(f)
				for _, a := range arrivals {
					if a.caller == nil {
						a.caller, a.target = c.caller, nil
					}
					add(a, s.admits(d, callee))
				}
			}
		}
	}
	return ways, best
}

// passesCallsOn recognizes VM code such as a stub that first compiles the callee. It has a frame
// while it calls into the VM, but is gone when the callee runs.
func (s *search) passesCallsOn(f *function) bool {
	return f.Region.Code != nil && !f.HasReturn() && (s.enteredBy(f).jumpsAnywhere || isResumer(f))
}

// thoseThatRan leaves out the functions that no sample shows, if the gap is brief and any is left.
func (s *search) thoseThatRan(functions []*function) []*function {
	if !s.brief || len(functions) < 2 {
		return functions
	}
	ran := slices.DeleteFunc(slices.Clone(functions), func(f *function) bool { return f != nil && !s.seen.of(f).ran })
	if len(ran) == 0 {
		return functions
	}
	return ran
}

// withoutColdParts leaves out what a compiler has split off one of the others as seldom run. The
// two jump to each other with the frame built, but only the cold part starts so.
func (s *search) withoutColdParts(functions []*function) []*function {
	if len(functions) < 2 {
		return functions
	}
	return slices.DeleteFunc(slices.Clone(functions), func(f *function) bool {
		jumpsToIt := func(c call) bool { return c.InFrame && slices.Contains(c.callees, f) }
		isHotPart := func(g *function) bool { return !g.StartsInFrame() && slices.ContainsFunc(s.jumpsOf(g), jumpsToIt) }
		return f.StartsInFrame() && slices.ContainsFunc(functions, isHotPart)
	})
}

// allOneFunction reports whether the functions are at most a JIT's versions of one.
func allOneFunction(functions []*function) bool {
	return !slices.ContainsFunc(functions[1:], func(f *function) bool { return f.Region.Code == nil || !f.SameSource(functions[0]) })
}
