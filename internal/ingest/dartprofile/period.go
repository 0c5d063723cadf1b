package dartprofile

import "slices"

// fewestGaps is the number of gaps between samples whose median counts for more than the period that
// the VM was asked for.
const fewestGaps = 10

// period returns the time that a sample stands for, in nanoseconds, or 0 if nothing tells. The VM
// sleeps for the period that it was asked for between two rounds of samples, and so takes longer:
// a little on Linux, and many times as long where timers are coarse.
func (p *profile) period() int64 {
	type thread struct{ pid, tid int64 }
	times := map[thread][]int64{}
	for _, s := range p.samples {
		id := thread{s.pid, s.tid}
		times[id] = append(times[id], s.time)
	}
	var gaps []int64
	for _, ofThread := range times {
		slices.Sort(ofThread)
		for i := 1; i < len(ofThread); i++ {
			if gap := ofThread[i] - ofThread[i-1]; gap > 0 {
				gaps = append(gaps, gap)
			}
		}
	}
	if len(gaps) == 0 || len(gaps) < fewestGaps && p.periodMicros != 0 {
		return p.periodMicros * 1000
	}
	slices.Sort(gaps)
	return gaps[len(gaps)/2]
}
