package diff

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/samples"
	"gonum.org/v1/gonum/stat"
)

const (
	// leastShare is the part of the program's time from which a function matters.
	leastShare = 0.01
	// falseAlarms is how often equal programs may show any changed function at all. The promise is
	// 1 in 20; the rest is room for noise that is not as the model has it.
	falseAlarms = 0.01
)

// Result is a comparison of two sides.
type Result struct {
	Event samples.Event
	// Runs counts the old and the new runs.
	Runs [2]int
	// Program is the change of all time, as measured.
	Program Change
	// Machine is the factor by which most functions have changed. It is taken out of their figures.
	Machine float64
	// Functions has first the causes, then the others that have changed, and then the rest.
	Functions []Function
}

// Function is a function's change, with the machine's speed evened out.
type Function struct {
	Name        string
	Self, Total Change
	// SelfChanged and TotalChanged are set where a function that matters has changed beyond noise.
	SelfChanged, TotalChanged bool
	// IsCause is set if it accounts for a change. Else Cause may name the one that accounts for it.
	IsCause bool
	Cause   string

	// accounted is how much of the program's change a cause accounts for.
	accounted float64
	// matters is set on a function, not a placeholder, that has enough of the time.
	matters bool
}

// HasChanged reports whether the function matters, and has changed beyond noise.
func (f *Function) HasChanged() bool { return f.SelfChanged || f.TotalChanged }

// Clearest returns the change of the total, unless only the self time has changed beyond noise.
func (f *Function) Clearest() Change {
	if f.SelfChanged && !f.TotalChanged {
		return f.Self
	}
	return f.Total
}

// Compare compares the event of a name or, if that is empty, the default one that both sides have.
func Compare(event string, oldSide, newSide *Side) (*Result, error) {
	common, err := commonEvent(event, oldSide, newSide)
	if err != nil {
		return nil, err
	}
	var names tally.Numbering[string]
	runs := [2][]run{oldSide.runs(common, &names), newSide.runs(common, &names)}
	if len(runs[before]) == 0 || len(runs[after]) == 0 {
		return nil, fmt.Errorf("the samples of %q weigh nothing on one side", common.Name)
	}
	r := compare(runs, names.Values)
	r.Event = common
	return r, nil
}

func compare(runs [2][]run, names []string) *Result {
	all := measure(runs, len(names), nil)
	r := &Result{Runs: [2]int{len(runs[before]), len(runs[after])}, Program: estimateAlone(all.program)}
	causes := r.judge(runs, names, all, all)
	if len(causes) == 0 {
		causes = []uint32{r.mostSuspect()}
	}
	// What the causes called has passed for the machine's doing, so the speeds are taken again.
	if rest := measure(runs, len(names), causes); rest.program.mean(before).weight > r.Program.Old/2 {
		r.judge(runs, names, all, rest)
	}
	slices.SortStableFunc(r.Functions, func(a, b Function) int {
		return cmp.Or(
			cmp.Compare(math.Abs(b.accounted), math.Abs(a.accounted)),
			cmp.Compare(b.changedWeight(), a.changedWeight()),
			cmp.Compare(b.suspicion(), a.suspicion()),
			cmp.Compare(a.Name, b.Name))
	})
	return r
}

// judge sets the functions' changes, at the speeds that some of the samples show, and returns the causes.
func (r *Result) judge(runs [2][]run, names []string, all, forSpeeds timings) (causes []uint32) {
	by, yardstick := speedsOf(forSpeeds)
	r.Machine = stat.Mean(by[after], nil) / stat.Mean(by[before], nil)
	selves, totals := noiseOf(all.self, by, r.Program.Old, yardstick), noiseOf(all.total, by, r.Program.Old, yardstick)
	matters := func(c Change) bool { return max(c.Old, c.New) >= leastShare*r.Program.Old }

	r.Functions = make([]Function, len(names))
	// A function that does nothing but call another has the same total, and is no further test.
	tests := map[[2]float64]bool{}
	for i, name := range names {
		f := Function{Name: name, Self: selves.estimate(all.self[i].over(by)), Total: totals.estimate(all.total[i].over(by))}
		f.matters = matters(f.Total) && name != samples.Truncated && name != samples.MissingCaller
		for _, c := range [...]Change{f.Self, f.Total} {
			if matters(c) {
				tests[[2]float64{c.Old, c.New}] = true
			}
		}
		r.Functions[i] = f
	}

	// Bonferroni's correction shares the false alarms among the tests.
	level := falseAlarms / float64(max(len(tests), 1))
	for i := range r.Functions {
		f := &r.Functions[i]
		if !f.matters {
			continue
		}
		f.TotalChanged = f.Total.chance() < level
		// Time that has only moved between a function and its callees, as by inlining, is no change.
		reachesTotal := f.Total.Difference()/f.Self.Difference() > 0.5
		f.SelfChanged = matters(f.Self) && f.Self.chance() < level && reachesTotal
	}
	return blame(r.Functions, differencesOf(runs, by), level)
}

func (f *Function) changedWeight() float64 {
	if !f.HasChanged() {
		return 0
	}
	return math.Abs(f.Clearest().Difference())
}

// suspicion orders the functions that have not changed beyond noise, as [suspect.score] would.
func (f *Function) suspicion() float64 {
	if !f.matters {
		return -1 / (1 + f.Total.Old + f.Total.New)
	}
	return math.Pow(f.Total.Difference(), 2) / (f.Total.Old + f.Total.New)
}

func (r *Result) mostSuspect() (function uint32) {
	for i := range r.Functions {
		if r.Functions[i].suspicion() > r.Functions[function].suspicion() {
			function = uint32(i)
		}
	}
	return function
}

// GrownAbove returns the functions that have changed, and whose interval lies wholly above a
// fraction of their old time.
func (r *Result) GrownAbove(fraction float64) (grown []Function) {
	var program float64
	for _, f := range r.Functions {
		program += f.Self.Difference()
	}
	isAbove := func(c Change) bool {
		low, _ := c.Interval()
		// A new function that the program has not grown by is old code under another name.
		return low > fraction*c.Old && (c.Old > 0 || program > c.New/2)
	}
	for _, f := range r.Functions {
		if f.TotalChanged && isAbove(f.Total) || f.SelfChanged && isAbove(f.Self) {
			grown = append(grown, f)
		}
	}
	return grown
}
