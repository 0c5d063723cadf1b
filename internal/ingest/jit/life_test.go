package jit

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stackmend/stackmend/samples"
)

func TestNamesFollowTime(t *testing.T) {
	const child = pid + 1
	r := newRun(t)
	d := newDump(pid).
		load(1100*ms, heap, 64, "old").
		load(1100*ms, heap+0x100, 64, "mover").
		load(1200*ms, heap+32, 64, "new").
		move(1300*ms, heap+0x100, heap+0x200, 64).
		load(1300*ms, heap+0x300, 64, "replaced at once").
		load(1300*ms, heap+0x300, 64, "replacement")
	d.pid = child
	r.announce(d.load(1400*ms, heap+0x400, 64, "the child's"))
	r.fork(child, 1150*ms)
	r.mmap(pid, 1250*ms, heap, "//anon")
	r.exec(pid, 2000*ms)
	r.attach(Options{})

	r.wantWarnings()
	r.wantName(pid, 1050*ms, heap, "")
	r.wantName(pid, 1099*ms, heap, "old") // run just before it was stamped
	r.wantName(pid, 1200*ms-1, heap+32, "old")
	r.wantName(pid, 1200*ms, heap+32, "new")
	r.wantName(pid, 1200*ms, heap, "")
	r.wantName(pid, 1260*ms, heap+32, "new")
	r.wantName(pid, 1300*ms, heap+0x100, "")
	r.wantName(pid, 1300*ms, heap+0x200, "mover")
	r.wantName(pid, 1300*ms, heap+0x300, "replacement")
	r.wantName(pid, 1500*ms, heap+0x400, "")
	r.wantName(pid, 2000*ms, heap+32, "")
	r.wantName(child, 1500*ms, heap+32, "old")
	r.wantName(child, 1500*ms, heap+0x400, "the child's")
}

func TestBuiltinsAreThereFromTheStart(t *testing.T) {
	r := newRun(t)
	r.mmap(pid, 1000*ms, 0x400000, "/bin/node")
	r.announce(newDump(pid).load(1500*ms, 0x400000, 64, "Builtin:JSEntry"))
	r.attach(Options{})
	r.wantName(pid, 1000*ms, 0x400000, "Builtins_JSEntry")
}

func TestDartMayRunCodeBeforeItStampsIt(t *testing.T) {
	r := newRun(t)
	r.announce(newDump(pid).load(1100*ms, heap, 64, "::_old").load(1150*ms, heap+64, 64, "::_new").load(1200*ms, heap, 64, "*::_new"))
	r.attach(Options{})
	r.wantName(pid, 1149*ms, heap, "old")
	r.wantName(pid, 1150*ms, heap, ambiguous)
	r.wantName(pid, 1200*ms, heap, "new")
}

func TestPerfMapHasNoTimes(t *testing.T) {
	r := newRun(t)
	r.mmap(pid, 1100*ms, 0x500000, "/lib/unloaded.so")
	r.mmap(pid, 1200*ms, 0x500000, "//anon")
	r.exec(pid, 2000*ms)
	r.write(r.inputDir, "perf-5000007.map", "7f0000000000 40 a\n7f0000000020 40 b\n7f0000000100 8 c\n7f0000000100 8 c\n500000 8 d\n")
	r.attach(Options{})
	r.wantName(pid, 1500*ms, heap, "a")
	r.wantName(pid, 1500*ms, heap+0x20, "[ambiguous] a | b")
	r.wantName(pid, 1500*ms, heap+0x100, "c")
	r.wantName(pid, 1150*ms, 0x500000, "")
	r.wantName(pid, 1250*ms, 0x500000, "d")
	r.wantName(pid, 2500*ms, heap, "")
}

func TestRecordingWithoutTimes(t *testing.T) {
	r := newRun(t)
	r.Source.Clock = samples.FileOrder
	r.announce(newDump(pid).load(1100*ms, heap, 64, "old").load(1200*ms, heap, 64, "new"))
	r.attach(Options{})
	r.wantName(pid, 1500*ms, heap, "[ambiguous] new | old")
}

func TestCounterTicksAreConverted(t *testing.T) {
	r := newRun(t)
	r.Source.Clock = "perf"
	r.TickTime = func(ticks uint64) int64 { return 1000*ms + int64(ticks)/3 }
	r.announce(newDumpWith(binary.LittleEndian, pid, 1).load(300*ms, heap, 64, "old").load(600*ms, heap, 64, "new"))
	r.attach(Options{})
	r.wantWarnings()
	r.wantName(pid, 1200*ms-1, heap, "old")
	r.wantName(pid, 1200*ms, heap, "new")
}

// A runtime puts a new function in one of a few slots every 20 ms, and is sampled every millisecond.
// The truth is what the simulation knows.
func TestAnotherClockNeverGivesAWrongName(t *testing.T) {
	for name, test := range map[string]struct {
		stamp         func(time int64) int64
		flags         uint64
		wasAttachedTo bool
		leastNamed    float64
	}{
		"an hour ahead":      {stamp: func(t int64) int64 { return t + 3600_000*ms }, leastNamed: 0.9},
		"just behind":        {stamp: func(t int64) int64 { return t - 30*ms }, leastNamed: 0.9},
		"drifting":           {stamp: func(t int64) int64 { return t + t/3000 }, leastNamed: 0.9},
		"the time of day":    {stamp: func(t int64) int64 { return t + 1.8e18 }, leastNamed: 0.9},
		"ticks, rate unsaid": {stamp: func(t int64) int64 { return 3 * t }, flags: 1, leastNamed: 0.02},
		"start not recorded": {stamp: func(t int64) int64 { return t + 500*ms }, wasAttachedTo: true, leastNamed: 0.02},
	} {
		t.Run(name, func(t *testing.T) {
			r, random := newRun(t), rand.New(rand.NewPCG(1, 2))
			r.Source.Clock = "perf"
			d := newDumpWith(binary.LittleEndian, pid, test.flags)
			var slots, truth []string
			for step := range 2000 {
				time := 1001*ms + int64(step)*ms + ms/10
				if function := fmt.Sprint("f", step); step%20 == 0 {
					slot := random.IntN(8)
					if len(slots) < 8 {
						slot, slots = len(slots), append(slots, "")
					}
					slots[slot] = function
					d.load(test.stamp(time), heap+64*uint64(slot), 64, function)
				}
				slot := random.IntN(len(slots))
				r.sample(time+ms/2, heap+64*uint64(slot))
				truth = append(truth, slots[slot])
			}
			r.announce(d)
			if test.wasAttachedTo {
				r.Log.Forks, r.Log.Mappings[0].Life.From, r.Log.Mappings[1].Life.From = nil, 0, 0
			}
			r.attach(Options{})
			r.wantWarnings("its clock is not the recording's")
			named := 0
			for i, s := range r.samples {
				if got := r.name(pid, s.Time, s.Chain[0].Raw); got == truth[i] {
					named++
				} else if got != ambiguous {
					t.Fatalf("sample %d is in %s, but named %q", i, truth[i], got)
				}
			}
			if share := float64(named) / float64(len(truth)); share < test.leastNamed {
				t.Errorf("%.2f of the samples have their name, want %.2f", share, test.leastNamed)
			}
		})
	}
}
