package wall

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

func TestLedger(t *testing.T) {
	const millisecond = 1_000_000
	type weights = map[string]int64
	for _, test := range []struct {
		name string
		// Each step is a time in milliseconds, what happened, and perhaps a stack.
		steps string
		most  int64
		want  weights
	}{
		{
			name:  "the picture in the package's documentation",
			steps: "0 enter, 2 sample A, 3 leaving B, 3 block, 10 enter, 12 sample C, 13 leaving D, 13 preempt, 20 enter, 20 end",
			want:  weights{"running A": 2, "blocked B": 7, "running C": 3, "runnable D": 7, "running ": 1},
		},
		{name: "asleep throughout", steps: "0 asleep, 900 end", want: weights{"blocked ": 900}},
		{name: "a sleeper's stack is read", steps: "0 asleep, 5 found A, 900 end", want: weights{"blocked A": 900}},
		{name: "a sleeper's stack is read too late", steps: "0 asleep, 50 found A, 40 enter, 40 end", want: weights{"blocked ": 40}},
		{
			name:  "a wait that was under way gets no later stack",
			steps: "0 asleep, 5 enter, 5 leaving A, 5 block, 10 enter, 10 end",
			want:  weights{"blocked ": 5, "blocked A": 5},
		},
		{
			name: "waits without a stack count for those at their place",
			steps: "0 at a, 0 block, 3 enter, 3 at b, 3 leaving B, 3 block, 6 enter, 6 at a, 6 leaving A, 6 block, 9 enter, " +
				"9 at b, 9 block, 13 enter, 13 at c, 13 block, 16 end",
			want: weights{"blocked A": 6, "blocked B": 7, "blocked c": 3},
		},
		{
			name: "time without a stack is shared by the length of the waits that have one",
			steps: "0 block, 3 enter, 3 leaving A, 3 block, 6 enter, 6 leaving B, 6 block, 12 enter, " +
				"12 block, 18 enter, 18 block, 21 end",
			want: weights{"blocked A": 3 + 12*3/9, "blocked B": 6 + 12*6/9},
		},
		{
			name: "stacks that were found share it evenly, as long waits are found more often",
			steps: "0 block, 6 enter, 6 block, 7 found A, 9 enter, 9 block, 10 found B, 18 enter, " +
				"18 block, 24 end",
			want: weights{"blocked A": 3 + 6, "blocked B": 9 + 6},
		},
		{
			name:  "a short wait's stack does not stand for a far longer one",
			steps: "0 leaving A, 0 block, 1 enter, 1 block, 101 end",
			want:  weights{"blocked A": 1, "blocked ": 100},
		},
		{
			name:  "a long wait borrows no stack",
			steps: "0 at a, 0 leaving A, 0 block, 300 enter, 300 at a, 300 block, 600 end",
			want:  weights{"blocked A": 300, "blocked a": 300},
		},
		{name: "time that could not be sampled", steps: "0 enter, 50 sample A, 51 end", most: 1, want: weights{"running A": 1, "running ": 50}},
		{
			name:  "with no record of its return, a wait lasts until the next stack",
			steps: "0 leaving A, 0 block, 7 sample B, 8 sample C, 8 leaving D, 8 block, 10 leaving E, 10 block, 13 end",
			want:  weights{"blocked A": 7, "running C": 1, "blocked D": 2, "blocked E": 3},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			got, id := weights{}, Thread{7, 8}
			l := Ledger[string]{MostPerSample: test.most * millisecond, Book: func(e Entry[string]) {
				state, _ := e.State.Labels().Get("state")
				got[state+" "+e.Stack] += e.Weight / millisecond
			}}
			for step := range strings.SplitSeq(test.steps, ",") {
				var time int64
				var what, stack string
				_, _ = fmt.Sscan(step, &time, &what, &stack)
				time *= millisecond
				map[string]func(){
					"asleep":  func() { l.Begin(id, time, Blocked) },
					"enter":   func() { l.Enter(id, time) },
					"sample":  func() { l.Sample(id, time, stack) },
					"at":      func() { l.LeavingAt(id, time, Place{PC: uint64(stack[0])}, stack) },
					"leaving": func() { l.Leaving(id, time, stack) },
					"block":   func() { l.Leave(id, time, Blocked) },
					"preempt": func() { l.Leave(id, time, Runnable) },
					"found":   func() { l.Found(id, time, stack) },
					"end":     func() { l.Close(time) },
				}[what]()
			}
			if !maps.Equal(got, test.want) {
				t.Errorf("booked %v, want %v", got, test.want)
			}
		})
	}
}
