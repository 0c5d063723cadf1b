package diff

import (
	"math"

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

// estimate compares the sides of a series whose speeds have been evened out.
//
// Five runs tell little about one function's spread, so its variance has three parts: what sampling
// must cause, what is usual beyond that, and what this function shows beyond both. Only the last
// rests on few runs. Satterthwaite's formula gives the degrees of freedom of their sum.
func (n *noise) estimate(s series) Change {
	c := Change{Old: s.mean(before).weight, New: s.mean(after).weight}
	observed, sampling, ownDegrees := s.spread()
	typical := n.usualAt(max(c.Old, c.New))
	excess := max(0, observed-sampling-typical.excess)

	var bySampling, squaredMeans float64
	for side, runs := range s {
		mean, count := s.mean(side), float64(len(runs))
		bySampling += mean.variance / count
		squaredMeans += mean.weight * mean.weight / count
	}
	bySampling = max(bySampling, s.samplingVarianceIfEqual())
	certain := bySampling*(1+(c.Old+c.New)/2/n.yardstick) + (drift*c.Old)*(drift*c.Old)
	usual, own := typical.excess*squaredMeans, excess*squaredMeans
	variance := certain + usual + own

	c.standardError, c.degrees = math.Sqrt(variance), manyDegrees
	if uncertainty := usual*usual/typical.degrees + own*own/max(1, ownDegrees); uncertainty > 0 {
		c.degrees = min(manyDegrees, variance*variance/uncertainty)
	}
	return c
}

// samplingVarianceIfEqual returns the variance of the difference if both sides had one mean. Taken
// side by side, a count that is low by chance would also seem too certain.
func (s series) samplingVarianceIfEqual() float64 {
	var weighted, precision, variancePerWeight float64
	for side, runs := range s {
		mean := s.mean(side)
		if mean.weight == 0 {
			return 0
		}
		own := float64(len(runs)) * mean.weight / mean.variance
		weighted += own * mean.weight
		precision += own
		variancePerWeight += 1 / own
	}
	return weighted / precision * variancePerWeight
}

// estimateAlone compares the sides of a series as they were measured.
func estimateAlone(s series) Change { return noiseOf(nil, speeds{}, 0, math.Inf(1)).estimate(s) }
