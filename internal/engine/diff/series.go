package diff

import "slices"

// The two sides, as indexes.
const before, after = 0, 1

// series is one quantity, such as a function's self time, in each run of both sides.
type series [2][]amount

// speeds has a divisor for each run of both sides, which evens out the machine's speed.
type speeds [2][]float64

// timings are the series of all functions, by their numbers.
type timings struct {
	self, total []series
	program     series
}

// measure sums the stacks that have none of the functions in without.
func measure(runs [2][]run, functions int, without []uint32) timings {
	empty := func() series { return series{make([]amount, len(runs[before])), make([]amount, len(runs[after]))} }
	t := timings{self: make([]series, functions), total: make([]series, functions), program: empty()}
	for f := range functions {
		t.self[f], t.total[f] = empty(), empty()
	}
	for side, own := range runs {
		for i, r := range own {
			for _, s := range r {
				if slices.ContainsFunc(without, s.has) {
					continue
				}
				t.program[side][i].add(s.amount)
				t.self[s.leaf][side][i].add(s.amount)
				for _, f := range s.functions {
					t.total[f][side][i].add(s.amount)
				}
			}
		}
	}
	return t
}

func (s stack) has(function uint32) bool { return slices.Contains(s.functions, function) }

// over returns a series with each run divided by its speed.
func (s series) over(by speeds) (evened series) {
	for side, runs := range s {
		for i, a := range runs {
			evened[side] = append(evened[side], a.times(1/by[side][i]))
		}
	}
	return evened
}

// mean returns a side's mean weight, and the mean variance of one run from sampling.
func (s series) mean(side int) (sum amount) {
	for _, a := range s[side] {
		sum.add(a)
	}
	n := float64(len(s[side]))
	return amount{sum.weight / n, sum.variance / n}
}

// relativeTo returns each run's weight as a multiple of a weight for its side.
func (s series) relativeTo(oldWeight, newWeight float64) (relative speeds) {
	for side, unit := range [...]float64{oldWeight, newWeight} {
		for _, a := range s[side] {
			relative[side] = append(relative[side], a.weight/unit)
		}
	}
	return relative
}
