package fixups

import (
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

// isResumer recognizes the stub with which a VM resumes a suspended function. It builds that one's
// frame and jumps into it, so the frame record is the function's own from then on.
func isResumer(f *function) bool {
	return f.Image.Compiler != program.Native && !f.HasReturn() && f.Analysis().JumpsInFrame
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
