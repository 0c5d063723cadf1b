package diff

import (
	"math"
	"slices"
)

const mostCauses = 20

// differencesOf returns the stacks of all runs, weighted so that they add up to the new mean less
// the old one.
func differencesOf(runs [2][]run, by speeds) (stacks []stack) {
	for side, sign := range [...]float64{before: -1, after: 1} {
		for i, r := range runs[side] {
			for _, s := range r {
				s.amount = s.times(sign / (by[side][i] * float64(len(runs[side]))))
				stacks = append(stacks, s)
			}
		}
	}
	return stacks
}

// suspect is a set of stacks that a change may lie in: those that have a function anywhere, or
// those that have it as their leaf.
type suspect struct {
	function uint32
	isSelf   bool
	amount
	// depths sums the function's depth in the stacks, each weighted by its variance.
	depths float64
}

func (s *suspect) include(of stack, depth int) {
	s.add(of.amount)
	s.depths += float64(depth) * of.variance
}

func (s suspect) covers(of stack) bool {
	if s.isSelf {
		return of.leaf == s.function
	}
	return of.has(s.function)
}

// score is highest for the set that holds all of a change and nothing else. With a change of 3 in
// parse, which has 10 of 100, parse scores 3²/10 and main 3²/100. A callee that has half of parse's
// time scores 1.5²/5.
func (s suspect) score() float64 { return s.weight * s.weight / s.variance }

// blame marks the functions that account for the changes, and returns them. It takes the best
// suspect, sets its stacks aside, and goes on while the rest still shows a change.
func blame(functions []Function, stacks []stack, level float64) (causes []uint32) {
	totals, selves := suspectsIn(stacks, len(functions))
	atFirst := slices.Concat(totals, selves)
	for len(causes) < mostCauses {
		var open []suspect
		for i, s := range slices.Concat(totals, selves) {
			f := &functions[s.function]
			if !f.IsCause && f.stillShows(s, atFirst[i], level) {
				open = append(open, s)
			}
		}
		if len(open) == 0 {
			break
		}
		cause := best(open)
		if caller, ok := callerBehind(cause, open, stacks, len(functions)); ok {
			cause = caller
		}
		functions[cause.function].IsCause, functions[cause.function].accounted = true, cause.weight
		causes = append(causes, cause.function)

		stacks = slices.DeleteFunc(stacks, cause.covers)
		totals, selves = suspectsIn(stacks, len(functions))
		for i := range functions {
			f := &functions[i]
			isExplained := totals[i].weight/atFirst[i].weight < 0.5
			if f.HasChanged() && f.Cause == "" && isExplained {
				f.Cause = functions[cause.function].Name
			}
		}
	}
	for _, cause := range causes {
		functions[cause].Cause = ""
	}
	return causes
}

func suspectsIn(stacks []stack, functions int) (totals, selves []suspect) {
	totals, selves = make([]suspect, functions), make([]suspect, functions)
	for f := range uint32(functions) {
		totals[f], selves[f] = suspect{function: f}, suspect{function: f, isSelf: true}
	}
	for _, s := range stacks {
		for depth, f := range s.functions {
			totals[f].include(s, depth)
		}
		selves[s.leaf].include(s, len(s.functions)-1)
	}
	return totals, selves
}

// stillShows reports whether what is left of a function's stacks has changed beyond noise, and in
// the same direction as all of them did.
func (f *Function) stillShows(left, all suspect, level float64) bool {
	c, hasChanged := f.Total, f.TotalChanged
	if left.isSelf {
		c, hasChanged = f.Self, f.SelfChanged
	}
	if !hasChanged || left.weight*all.weight <= 0 {
		return false
	}
	c.New = c.Old + left.weight
	c.standardError *= math.Sqrt(left.variance / all.variance)
	return c.chance() < level
}

// best returns the deepest of the suspects that are about as good as any: a caller that does
// nothing else is only as slow as its callee.
func best(suspects []suspect) suspect {
	var top float64
	for _, s := range suspects {
		top = max(top, s.score())
	}
	enough := top - max(1, 0.03*top)
	var deepest suspect
	for _, s := range suspects {
		if s.score() >= enough && (deepest.variance == 0 || s.depths/s.variance > deepest.depths/deepest.variance) {
			deepest = s
		}
	}
	return deepest
}

// callerBehind finds a caller under which alone a callee has changed. The callee, such as malloc,
// is then as fast as ever, and that caller gives it more to do.
func callerBehind(callee suspect, open []suspect, stacks []stack, functions int) (caller suspect, ok bool) {
	under := make([]suspect, functions)
	for _, s := range stacks {
		if !callee.covers(s) {
			continue
		}
		for depth, f := range s.functions[:slices.Index(s.functions, callee.function)] {
			under[f].include(s, depth)
		}
	}
	clearlyBetter := callee.score() + max(4, 0.1*callee.score())
	var better []suspect
	for _, s := range open {
		if part := under[s.function]; !s.isSelf && part.weight*callee.weight > 0 && part.score() > clearlyBetter {
			part.function = s.function
			better = append(better, part)
		}
	}
	if len(better) == 0 {
		return suspect{}, false
	}
	function := best(better).function
	return open[slices.IndexFunc(open, func(s suspect) bool { return s.function == function && !s.isSelf })], true
}
