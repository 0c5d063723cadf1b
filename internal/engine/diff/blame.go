package diff

import (
	"math"
	"slices"
)

const (
	mostCauses = 20
	// likelyLevel is the chance of noise below which a function may be blamed for another's change.
	likelyLevel = 0.01
)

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
		var sure, likely []suspect
		for i, s := range slices.Concat(totals, selves) {
			f := &functions[s.function]
			if f.IsCause {
				continue
			}
			chance := f.chanceOfRest(s, atFirst[i])
			if chance < level && (s.isSelf && f.SelfChanged || !s.isSelf && f.TotalChanged) {
				sure = append(sure, s)
			}
			if chance < likelyLevel && !s.isSelf {
				likely = append(likely, s)
			}
		}
		if len(sure) == 0 {
			break
		}
		cause := causeBehind(best(sure), likely, stacks, len(functions))
		blamed := &functions[cause.function]
		blamed.IsCause, blamed.accounted = true, cause.weight
		blamed.TotalChanged = blamed.TotalChanged || !cause.isSelf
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

// chanceOfRest returns how often noise alone would change what is left of a function's stacks so
// much, in the direction in which all of them changed.
func (f *Function) chanceOfRest(left, all suspect) float64 {
	if !f.matters || left.weight*all.weight <= 0 {
		return 1
	}
	c := f.Total
	if left.isSelf {
		c = f.Self
	}
	c.New = c.Old + left.weight
	c.standardError *= math.Sqrt(left.variance / all.variance)
	return c.chance()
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

// causeBehind looks among the callers of a function that has surely changed for a better suspect.
func causeBehind(callee suspect, likely []suspect, stacks []stack, functions int) suspect {
	// under has, for each caller, the callee's stacks below it.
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
	wholes, parts := []suspect{callee}, []suspect{}
	for _, caller := range likely {
		part := under[caller.function]
		if part.weight/callee.weight < 0.5 {
			continue
		}
		wholes = append(wholes, caller)
		if part.score() > clearlyBetter {
			part.function = caller.function
			parts = append(parts, part)
		}
	}
	// A caller may have more of the change, although noise has kept it from being sure.
	if whole := best(wholes); whole != callee || len(parts) == 0 {
		return whole
	}
	// Or the callee has changed under one caller alone. Then it is as fast as ever, as malloc might
	// be, and that caller gives it more to do.
	caller := best(parts).function
	return likely[slices.IndexFunc(likely, func(s suspect) bool { return s.function == caller })]
}
