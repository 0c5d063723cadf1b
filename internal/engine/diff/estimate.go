package diff

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// drift is the relative error that no number of runs removes: the two sides were recorded at
	// different times, and their code lies at different addresses.
	drift = 0.01
	// manyDegrees of freedom make Student's t a normal distribution.
	manyDegrees = 1000
)

// Change compares the mean of a quantity in the new runs with that in the old ones.
type Change struct {
	Old, New float64

	standardError, degrees float64
}

// Difference returns New less Old.
func (c Change) Difference() float64 { return c.New - c.Old }

// Interval bounds the difference with 95% confidence.
func (c Change) Interval() (low, high float64) {
	margin := studentsT(c.degrees).Quantile(0.975) * c.standardError
	return max(-c.Old, c.Difference()-margin), c.Difference() + margin
}

// chance returns how often noise alone would make a difference this large.
func (c Change) chance() float64 {
	if c.standardError == 0 {
		return 1
	}
	return 2 * studentsT(c.degrees).Survival(math.Abs(c.Difference())/c.standardError)
}

func studentsT(degrees float64) distuv.StudentsT { return distuv.StudentsT{Sigma: 1, Nu: degrees} }

// noise is what is known of the noise in all functions together.
type noise struct {
	// usual is the squared relative spread between runs that a typical function has on top of that
	// from sampling. It was measured with so many degrees of freedom.
	usual, degrees float64
	// yardstick is the weight in a run from which the machine's speed was taken, and which has
	// sampling noise too. It is infinite if speeds were not evened out.
	yardstick float64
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

// noiseOf takes the usual spread as the median over the functions that matter.
func noiseOf(selves []series, by speeds, program, yardstick float64) noise {
	var excesses, weights []float64
	var allDegrees float64
	for _, s := range selves {
		s = s.over(by)
		observed, sampling, degrees := s.spread()
		weight := s.mean(before).weight
		if degrees == 0 || weight < leastShare*program {
			continue
		}
		// A variance from few runs is more often too small than too large.
		bias := distuv.ChiSquared{K: degrees}.Quantile(0.5) / degrees
		excesses = append(excesses, observed/bias-sampling)
		weights = append(weights, math.Sqrt(weight))
		allDegrees += degrees
	}
	if len(excesses) == 0 {
		return noise{degrees: manyDegrees, yardstick: yardstick}
	}
	stat.SortWeighted(excesses, weights)
	median := stat.Quantile(0.5, stat.Empirical, excesses, weights)
	// A median makes use of about half of what is known.
	return noise{usual: max(0, median), degrees: max(1, allDegrees/2), yardstick: yardstick}
}

// estimate compares the sides of a series whose speeds have been evened out.
//
// Five runs tell little about one function's spread, so its variance has three parts: what sampling
// must cause, what is usual beyond that, and what this function shows beyond both. Only the last
// rests on few runs. Satterthwaite's formula gives the degrees of freedom of their sum.
func (n noise) estimate(s series) Change {
	c := Change{Old: s.mean(before).weight, New: s.mean(after).weight}
	observed, sampling, ownDegrees := s.spread()
	excess := max(0, observed-sampling-n.usual)

	certain := math.Pow(drift*c.Old, 2)
	var squaredMeans float64
	for side, runs := range s {
		mean, count := s.mean(side), float64(len(runs))
		certain += mean.variance * (1 + mean.weight/n.yardstick) / count
		squaredMeans += mean.weight * mean.weight / count
	}
	usual, own := n.usual*squaredMeans, excess*squaredMeans
	variance := certain + usual + own

	c.standardError, c.degrees = math.Sqrt(variance), manyDegrees
	if uncertainty := usual*usual/n.degrees + own*own/max(1, ownDegrees); uncertainty > 0 {
		c.degrees = min(manyDegrees, variance*variance/uncertainty)
	}
	return c
}

// alone is the noise of a series that is judged by itself.
var alone = noise{degrees: manyDegrees, yardstick: math.Inf(1)}
