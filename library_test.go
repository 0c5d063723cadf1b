package stackmend_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
)

type oneStep visitors.Step

func (v oneStep) Steps(*visitors.Input) []visitors.Step { return []visitors.Step{visitors.Step(v)} }

// runStep runs the default chain and then a step, on one core, over samples of chains of code that
// is called "a" at 0x1000 and "b" at 0x2000.
func runStep(ctx context.Context, t *testing.T, step visitors.Step, chains ...[]uint64) (folded string, err error) {
	var vm stackmend.Memory
	vm.Log.Code = []codeindex.Code{{Name: "a", Start: 0x1000, Size: 64}, {Name: "b", Start: 0x2000, Size: 64}}
	for _, chain := range chains {
		var s samples.Sample
		for _, address := range chain {
			s.Chain = append(s.Chain, samples.Address{Raw: address})
		}
		vm.Append(s)
	}
	cfg := config.Default()
	cfg.Cores, cfg.Visitors = 1, append(cfg.Visitors, visitors.Item{Visitor: oneStep(step)})
	format, err := export.FormatOf("", "folded")
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	_, err = stackmend.Process(ctx, []stackmend.Input{vm.Input()}, cfg, format.New(&out, export.Options{}))
	return out.String(), err
}

func TestAnEditInPlaceReachesNoOtherStack(t *testing.T) {
	markLeaf := func(s *visitors.Stack) { s.Frames[len(s.Frames)-1].Lines[0].Function += "!" }
	got, err := runStep(t.Context(), t, visitors.Step{Stack: markLeaf},
		[]uint64{0x1010, 0x2010}, []uint64{0x2020, 0x2010}, []uint64{0x1010, 0x2010, 0x1020})
	if want := "a!;b;a 1\nb!;a 1\nb!;b 1\n"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestAStepOfNoKindIsAnError(t *testing.T) {
	if _, err := runStep(t.Context(), t, visitors.Step{}, []uint64{0x1010}); err == nil || !strings.Contains(err.Error(), "exactly one") {
		t.Errorf("got %v", err)
	}
}

func TestEveryPassStopsWhenCancelled(t *testing.T) {
	const rows = 400_000
	chains := make([][]uint64, rows)
	for i := range chains {
		chains[i] = []uint64{0x1010}
	}
	for _, pass := range []string{"evidence", "samples"} {
		ctx, cancel := context.WithCancel(t.Context())
		var seen atomic.Int64
		see := func(rows int) {
			seen.Add(int64(rows))
			cancel()
		}
		step := visitors.Step{Evidence: func(b *samples.Batch) { see(b.Len()) }}
		if pass == "samples" {
			step = visitors.Step{Sample: func(*visitors.Sample) { see(1) }}
		}
		if _, err := runStep(ctx, t, step, chains...); !errors.Is(err, context.Canceled) || seen.Load() > rows/2 {
			t.Errorf("the %s pass saw %d of %d rows, and ended in %v", pass, seen.Load(), rows, err)
		}
	}
}
