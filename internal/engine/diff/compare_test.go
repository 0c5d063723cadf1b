package diff

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/internal/export/tally"
	"gonum.org/v1/gonum/stat/distuv"
)

// program gives the percentage of the time in each stack, which is written root first.
type program map[string]float64

// server has some 200 functions. parse has a tenth of its time, partly in leaves that others call too.
func server() program {
	p := program{
		"main":                         2,
		"main serve":                   2,
		"main serve read":              4,
		"main serve read parse":        4,
		"main serve read parse lex":    2,
		"main serve read parse malloc": 2.5,
		"main serve read parse memcpy": 1.5,
		"main serve render":            10,
		"main serve render malloc":     3,
		"main serve render memcpy":     6,
		"main collect":                 5,
	}
	for i := range 190 {
		p[fmt.Sprintf("main serve handler%d step%d", i%20, i)] = 10 / float64(i+1)
	}
	return p
}

// slowed returns the program with the stacks that hold a text slower by a factor.
func (p program) slowed(part string, factor float64) program {
	changed := program{}
	for text, share := range p {
		if strings.Contains(text, part) {
			share *= factor
		}
		changed[text] = share
	}
	return changed
}

// trial makes up runs. The machine's speed varies by a tenth between them.
type trial struct {
	runs    int
	samples float64
	// jitter is how much each stack's time varies by itself. That of collect varies 8 times as much.
	jitter float64
}

var usual = trial{runs: 5, samples: 4000, jitter: 0.03}

func (t trial) compare(seed uint64, oldProgram, newProgram program) *Result {
	random := rand.New(rand.NewPCG(seed, 1))
	var names tally.Numbering[string]
	var runs [2][]run
	for side, p := range [...]program{oldProgram, newProgram} {
		for range t.runs {
			runs[side] = append(runs[side], t.record(random, p, &names))
		}
	}
	return compare(runs, names.Values)
}

func (t trial) record(random *rand.Rand, p program, names *tally.Numbering[string]) (r run) {
	speed := math.Exp(0.1 * random.NormFloat64())
	for _, text := range slices.Sorted(maps.Keys(p)) {
		jitter := t.jitter
		if strings.HasSuffix(text, "collect") {
			jitter *= 8
		}
		expected := t.samples * p[text] / 100 * speed * math.Exp(jitter*random.NormFloat64())
		count := distuv.Poisson{Lambda: expected, Src: random}.Rand()
		functions := tally.Map(strings.Fields(text), func(name string) uint32 {
			number, _ := names.Number(name)
			return number
		})
		if count > 0 {
			r = append(r, stack{functions, functions[len(functions)-1], amount{count, count}})
		}
	}
	return r
}

// atLeast19In20 fails unless a statement holds for that many of 100 seeds.
func atLeast19In20(t *testing.T, holds func(seed uint64) bool) {
	t.Helper()
	count := 0
	for seed := range uint64(100) {
		if holds(seed) {
			count++
		}
	}
	t.Logf("holds in %d of 100", count)
	if count < 95 {
		t.Fail()
	}
}

func TestEqualProgramsRaiseFewAlarms(t *testing.T) {
	for name, c := range map[string]struct {
		trial
		machine float64
	}{
		"five runs":                       {usual, 1},
		"few samples":                     {trial{5, 300, 0.03}, 1},
		"so many that jitter is all":      {trial{5, 1e6, 0.05}, 1},
		"two runs":                        {trial{2, 20_000, 0.03}, 1},
		"the new machine is half as fast": {usual, 2},
		"one run, on a slower machine":    {trial{1, 4000, 0}, 1.4},
	} {
		t.Run(name, func(t *testing.T) {
			atLeast19In20(t, func(seed uint64) bool {
				return !c.compare(seed, server(), server().slowed("main", c.machine)).Functions[0].HasChanged()
			})
		})
	}
}

func TestTheCauseRanksFirst(t *testing.T) {
	heavy := server().slowed("parse", 15)
	for name, c := range map[string]struct {
		trial
		oldProgram, newProgram program
		want                   string
	}{
		"all of parse is 30% slower": {usual, server(), server().slowed("parse", 1.3), "parse"},
		"with many samples":          {trial{5, 1e6, 0.03}, server(), server().slowed("parse", 1.3), "parse"},
		"on a slower machine too":    {usual, server(), server().slowed("parse", 1.3).slowed("main", 1.5), "parse"},
		"in one run a side":          {trial{1, 20_000, 0}, server(), server().slowed("parse", 1.3), "parse"},
		"parse calls malloc more":    {usual, server(), server().slowed("parse malloc", 2.2), "parse"},
		"malloc itself is slower":    {usual, server(), server().slowed("malloc", 1.6), "malloc"},
		"parse's own helper is":      {usual, server(), server().slowed("lex", 2.5), "lex"},
		"parse has most of the time": {usual, heavy, heavy.slowed("parse", 2), "parse"},
	} {
		t.Run(name, func(t *testing.T) {
			atLeast19In20(t, func(seed uint64) bool {
				r := c.compare(seed, c.oldProgram, c.newProgram)
				first, grown := r.Functions[0], r.GrownAbove(0.1)
				return first.Name == c.want && first.IsCause && len(grown) > 0 && grown[0].Name == c.want
			})
		})
	}
}

func TestIntervalsHoldTheTrueChange(t *testing.T) {
	held := 0
	for seed := range uint64(100) {
		r := usual.compare(seed, server(), server().slowed("parse", 1.3))
		parse := r.Functions[slices.IndexFunc(r.Functions, func(f Function) bool { return f.Name == "parse" })].Total
		if low, high := parse.Interval(); low < 0.3*parse.Old && 0.3*parse.Old < high {
			held++
		}
		if len(r.GrownAbove(0.6)) > 0 {
			t.Errorf("seed %d: %s has grown by 60%%", seed, r.GrownAbove(0.6)[0].Name)
		}
	}
	if held < 90 {
		t.Errorf("%d of 100 intervals hold the true change", held)
	}
}

func TestARenamedFunctionIsNoRegression(t *testing.T) {
	renamed := program{}
	for text, share := range server() {
		renamed[strings.ReplaceAll(text, "parse", "decode")] = share
	}
	atLeast19In20(t, func(seed uint64) bool { return len(usual.compare(seed, server(), renamed).GrownAbove(0.1)) == 0 })
}

func TestAProgramOfOneFunctionIsJudgedByItsTime(t *testing.T) {
	atLeast19In20(t, func(seed uint64) bool {
		grown := usual.compare(seed, program{"main parse": 100}, program{"main parse": 200}).GrownAbove(0.1)
		return len(grown) > 0 && grown[0].Name == "parse"
	})
}

func TestCyclesInFoldedStacksAreNotTakenForSamples(t *testing.T) {
	const cyclesPerSample = 250_007
	atLeast19In20(t, func(seed uint64) bool {
		random := rand.New(rand.NewPCG(seed, 2))
		var names tally.Numbering[string]
		var runs [2][]run
		for side := range runs {
			r := trial{samples: 2000}.record(random, server(), &names)
			for i, s := range r {
				r[i].amount = amount{s.weight * cyclesPerSample, s.weight * cyclesPerSample}
			}
			r.guessPeriod()
			runs[side] = []run{r}
		}
		return !compare(runs, names.Values).Functions[0].HasChanged()
	})
}

func TestStableName(t *testing.T) {
	for name, want := range map[string]string{
		"parse.isra.0.cold":                          "parse",
		"parse.llvm.1234567":                         "parse",
		"shop::parse(int) [clone .constprop.2]":      "shop::parse(int)",
		"search::parse::h0123456789abcdef":           "search::parse",
		"search[a1b2c3d4e5f60718]::run::{closure#2}": "search::run::{closure}",
		"main::{lambda(int)#3}::operator()":          "main::{lambda(int)}::operator()",
		"main::$_12::operator()":                     "main::$_::operator()",
		"App$$Lambda$14/0x0000000800c01a00.run":      "App$$Lambda.run",
		"[libz.so.1.2.13+0x4ea0]":                    "[libz.so]",
		"sha256.block":                               "sha256.block",
		"std::array<int, 3>::fill":                   "std::array<int, 3>::fill",
	} {
		if got := StableName(name); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}
