package fixups

import (
	"slices"

	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/codeindex/program"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// gapKind is all that the route across a gap depends on, so that it is searched for once.
type gapKind struct {
	leaf  *function
	outer program.Point
	// fpMayBeData is set if fp may have held anything, so that outer may be a stale return address.
	fpMayBeData bool
	// brief is set if the leaf's instruction runs only once each time the leaf is called: it is in no
	// loop, and waits for nothing. The leaf then takes little time, so whoever calls it often is sampled
	// too, and a function with no samples is unlikely to be its caller. That does not hold for a leaf
	// that loops: a thin wrapper can call it all the time, and never be sampled itself.
	brief bool
}

func (k *gapKind) key() uint64 {
	leaf := k.leaf.ID() << 2
	if k.fpMayBeData {
		leaf |= 1
	}
	if k.brief {
		leaf |= 2
	}
	return memo.Key(k.outer.Key(), leaf)
}

// route is how control got from the outer side of a gap to the leaf, as far as it is known.
type route struct {
	// steps go from the leaf's caller outwards.
	steps []routeStep
	// doubt is set if a step is not known, and refusal then says why.
	doubt   samples.Doubt
	refusal string
}

// routeStep is a function on a route.
type routeStep struct {
	// versions are those that a JIT has made of the function, youngest first.
	versions []*function
	origin   samples.Origin
}

// unknownStep stands for callers that are not known, and becomes a placeholder.
var unknownStep routeStep

func noRoute(doubt samples.Doubt, refusal string) *route {
	return &route{steps: []routeStep{unknownStep}, doubt: doubt, refusal: "call-site: " + refusal}
}

// These routes say only why there is none.
var (
	interrupted    = noRoute(samples.Interrupted, "a signal interrupted the caller")
	severalCallers = noRoute(samples.SeveralCallers, "the code allows several callers")
	noWay          = noRoute(samples.HiddenCaller, "no callee of the call is known to lead to the frame")
	notLive        = noRoute(samples.HiddenCaller, "the function was not live at the time")
	notSearched    = &route{steps: []routeStep{unknownStep}, doubt: samples.HiddenCaller}
)

// noGap is the route where the call entered the leaf itself, so that nothing is missing.
var noGap = &route{refusal: "call-site: the chain already has the caller"}

// findRoute works out the route across a gap whose outer side returns from a call.
func (g *callGraph) findRoute(kind gapKind, before framestate.Call) *route {
	s := &search{callGraph: g, gapKind: kind, before: before, targets: calleesAt(kind.outer, before)}
	owners, refusal := s.findOwners()
	if refusal != nil {
		return refusal
	}
	r, whole := s.trace(owners)
	if !whole || !allOneFunction(owners) {
		r.steps = append(r.steps, unknownStep)
		r.doubt, r.refusal = severalCallers.doubt, severalCallers.refusal
	}
	if allOneFunction(owners) {
		r.steps = append(r.steps, routeStep{owners, samples.CallSite})
		r.addTailCalls(tailCalls(s.targets, owners[0]))
	}
	return r
}

// calleesAt returns the callees that the code names for a call.
func calleesAt(at program.Point, before framestate.Call) []*function {
	named := at.Image.Callees(before)
	if len(named) == 0 && callsMain(at.Image.SymbolName(at.Attribution())) {
		if main := at.Image.Main(); main != nil {
			return []*function{main}
		}
	}
	return named
}

// callsMain knows the functions of glibc and musl whose one indirect call is that of main.
func callsMain(name string) bool {
	return name == "__libc_start_call_main" || name == "libc_start_main_stage2"
}

// trace follows the calls back from the leaf for as long as there is one way, and reports whether
// that leads to the owners.
func (s *search) trace(owners []*function) (r *route, whole bool) {
	r = new(route)
	passed := []*function{s.leaf}
	for {
		callee := passed[len(passed)-1]
		var callers, targets []*function
		weakest := shown
		for _, owner := range owners {
			ways, how := s.bestWaysInto(callee, owner)
			weakest = min(weakest, how)
			for _, way := range ways {
				callers, targets = appendNew(callers, way.caller), appendNew(targets, way.target)
			}
		}
		if weakest == shown {
			callers = s.thoseThatRan(callers)
		}
		if len(callers) != 1 || slices.Contains(passed, callers[0]) || weakest < shown && !s.mayCallBlindly(callers[0], owners[0], callee) {
			return r, false
		}
		if len(targets) == 1 && targets[0] != nil {
			r.addTailCalls(tailCalls(targets, callee))
		}
		if callers[0] == nil { // the owner itself
			return r, true
		}
		r.steps = append(r.steps, routeStep{callers, samples.CallSite})
		passed = append(passed, callers[0])
	}
}

// mayCallBlindly reports whether an indirect call of which nothing is known may be taken for the one
// that entered a callee. Native code may well have frameless functions in between, above all in
// another binary, and only below a brief leaf would samples show them.
func (s *search) mayCallBlindly(caller, owner, callee *function) bool {
	if !s.brief && callee.Image.Compiler == program.Native {
		return false
	}
	return caller == nil && (callee.Image.Code != nil || callee.Image == owner.Image)
}

func (r *route) addTailCalls(functions []*function) {
	for _, f := range functions {
		r.steps = append(r.steps, routeStep{[]*function{f}, samples.TailCall})
	}
}
