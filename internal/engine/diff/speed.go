package diff

import (
	"math"
	"slices"
)

const (
	// leastMachineSpread is the least that a machine's speed is taken to vary between the sides.
	leastMachineSpread = 0.05
	// alikeWithin is how many standard errors a function may lie from those that changed alike.
	alikeWithin = 2.5
)

// speedsOf takes each run's speed from the self time of the functions that have changed alike.
// The old runs' mean is 1. It also returns the weight of those functions in an old run.
func speedsOf(t timings) (_ speeds, yardstick float64) {
	oldProgram, newProgram := t.program.mean(before).weight, t.program.mean(after).weight
	if !t.program.hasWeightInEveryRun() {
		return equalSpeeds(t.program), math.Inf(1)
	}
	// The runs of one side are of the same program, so their lengths tell their speeds.
	withinSides := t.program.relativeTo(oldProgram, newProgram)
	n := noiseOf(t.self, withinSides, oldProgram, math.Inf(1))
	changes := make([]Change, len(t.self))
	for f, s := range t.self {
		changes[f] = n.estimate(s.over(withinSides))
	}
	if slices.ContainsFunc(changes, func(c Change) bool { return c.Old > (1-leastShare)*oldProgram }) {
		return equalSpeeds(t.program), math.Inf(1) // one function is no measure of itself
	}

	machineSpread := max(leastMachineSpread, estimateAlone(t.program).standardError/oldProgram)
	factor := likeliestFactor(changes, oldProgram, machineSpread)
	var steady series
	for range 3 {
		steady = sumOfAlike(t, changes, factor)
		if !steady.hasWeightInEveryRun() {
			return equalSpeeds(t.program), math.Inf(1)
		}
		factor = steady.mean(after).weight / steady.mean(before).weight
	}
	yardstick = steady.mean(before).weight
	return steady.relativeTo(yardstick, yardstick), yardstick
}

// likeliestFactor returns the factor by which the machine has slowed. It is one that much of the
// program has changed by, and is the less likely the further it lies from 1. So if parse has most of
// the time and doubles, parse is slower; the machine has not halved while all else got faster.
func likeliestFactor(changes []Change, program, machineSpread float64) float64 {
	candidates := []float64{1}
	var all Change
	for _, c := range changes {
		all.Old += c.Old
		all.New += c.New
		if c.Old >= leastShare*program && c.New > 0 {
			candidates = append(candidates, c.New/c.Old)
		}
	}
	candidates = append(candidates, all.New/all.Old)

	best, bestScore := 1.0, 0.0
	for _, factor := range candidates {
		var support float64
		for _, c := range changes {
			support += c.Old * math.Exp(-math.Pow(c.distanceFrom(factor), 2)/2)
		}
		score := support * support / (1 + math.Pow(math.Log(factor)/machineSpread, 2))
		if score > bestScore {
			best, bestScore = factor, score
		}
	}
	return best
}

// distanceFrom returns how many standard errors a change lies from one by a factor.
func (c Change) distanceFrom(factor float64) float64 {
	if c.standardError == 0 {
		return 0
	}
	return math.Abs(c.New-factor*c.Old) / (c.standardError * math.Sqrt(factor))
}

func sumOfAlike(t timings, changes []Change, factor float64) series {
	sum := series{make([]amount, len(t.program[before])), make([]amount, len(t.program[after]))}
	for f, c := range changes {
		if c.distanceFrom(factor) > alikeWithin {
			continue
		}
		for side, runs := range t.self[f] {
			for i, a := range runs {
				sum[side][i].add(a)
			}
		}
	}
	return sum
}

func (s series) hasWeightInEveryRun() bool {
	return !slices.ContainsFunc(slices.Concat(s[:]...), func(a amount) bool { return a.weight == 0 })
}

func equalSpeeds(like series) speeds {
	return speeds{slices.Repeat([]float64{1}, len(like[before])), slices.Repeat([]float64{1}, len(like[after]))}
}
