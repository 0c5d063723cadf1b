package diff

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// noise is what all functions together tell of the noise in their self times, or in their totals.
type noise struct {
	// spreads has an entry for each function that matters, but one for all with the same series.
	spreads map[spread]bool
	// usual remembers the results of usualAt, by the power of two of their weight.
	usual map[int]spread
	// yardstick is the weight in a run from which the machine's speed was taken, and which has
	// sampling noise too. It is infinite if speeds were not evened out.
	yardstick float64
}

// spread is how much a quantity of some weight varies between runs, beyond what sampling explains.
type spread struct {
	weight float64
	// excess is a variance relative to the squared weight, measured with so many degrees of freedom.
	excess, degrees float64
}

func noiseOf(all []series, by speeds, program, yardstick float64) *noise {
	n := &noise{spreads: map[spread]bool{}, usual: map[int]spread{}, yardstick: yardstick}
	for _, s := range all {
		s = s.over(by)
		weight := max(s.mean(before).weight, s.mean(after).weight)
		if weight < leastShare*program {
			continue
		}
		if observed, sampling, degrees := s.spread(); degrees > 0 {
			// A variance from few runs is more often too small than too large, which a median would show.
			bias := distuv.ChiSquared{K: degrees}.Quantile(0.5) / degrees
			n.spreads[spread{weight, observed/bias - sampling, degrees}] = true
		}
	}
	return n
}

// usualAt returns the median spread among the functions of about a weight. Small ones vary more
// than large ones, in which the ups and downs of many parts cancel.
func (n *noise) usualAt(weight float64) spread {
	if len(n.spreads) == 0 || weight == 0 {
		return spread{degrees: manyDegrees}
	}
	octave := math.Ilogb(weight)
	if known, ok := n.usual[octave]; ok {
		return known
	}
	var excesses, nearness []float64
	var degrees float64
	for _, s := range slices.SortedFunc(maps.Keys(n.spreads), spread.compare) {
		near := 1 / (1 + math.Pow(math.Log2(s.weight)-(float64(octave)+0.5), 4))
		excesses = append(excesses, s.excess)
		nearness = append(nearness, near)
		degrees += near * s.degrees
	}
	median := stat.Quantile(0.5, stat.Empirical, excesses, nearness)
	// A median makes use of about half of what is known.
	n.usual[octave] = spread{weight, max(0, median), max(1, degrees/2)}
	return n.usual[octave]
}

func (s spread) compare(other spread) int {
	return cmp.Or(cmp.Compare(s.excess, other.excess), cmp.Compare(s.weight, other.weight))
}

// spread returns the variance between a series' runs and the variance that sampling explains, both
// pooled over the sides and relative to the squared mean. degrees is 0 if no side has two runs.
func (s series) spread() (observed, sampling, degrees float64) {
	var squaredMeans float64
	for side, runs := range s {
		if len(runs) < 2 {
			continue
		}
		weights := make([]float64, len(runs))
		for i, a := range runs {
			weights[i] = a.weight
		}
		own, mean := float64(len(runs)-1), s.mean(side)
		observed += own * stat.Variance(weights, nil)
		sampling += own * mean.variance
		squaredMeans += own * mean.weight * mean.weight
		degrees += own
	}
	if squaredMeans == 0 {
		return 0, 0, 0
	}
	return observed / squaredMeans, sampling / squaredMeans, degrees
}
