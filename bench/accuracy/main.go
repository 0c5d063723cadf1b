// Accuracy measures how true stackmend's stacks are, with perf's own figures beside them.
//
// It records each workload with --call-graph dwarf, takes the true stacks from `perf script`, and
// derives from the same samples what plain -g would have seen, alone and with 512 stack bytes.
// Where perf cannot unwind, the truth is stackmend's own unwinding, and a program whose call graph
// is known checks that and a real -g recording.
//
//	go run ./bench/accuracy [flags] [WORKLOAD | DWARF_RECORDING]...
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/stackmend/stackmend/bench/internal/workload"
)

var (
	dir      = flag.String("dir", filepath.Join(os.TempDir(), "stackmend-accuracy"), "keep programs and recordings here, and reuse them")
	seconds  = flag.Float64("seconds", 2, "CPU time for each recording")
	ownTruth = flag.Bool("own-truth", false, "take the truth of a given recording from stackmend, not from perf")
	errs     = flag.Int("errors", 0, "list this many of the most frequent errors of each row")
)

func main() { workload.Main(run) }

func run(ctx context.Context) error {
	args := flag.Args()
	if err := os.MkdirAll(*dir, 0o755); err != nil {
		return err
	}
	chosen := subjects
	if len(args) > 0 {
		chosen = nil
	}
	for _, arg := range args {
		if i := slices.IndexFunc(subjects, func(s subject) bool { return s.Name == arg }); i >= 0 {
			chosen = append(chosen, subjects[i])
		} else {
			chosen = append(chosen, recorded(arg, !*ownTruth))
		}
	}
	var tables tables
	for _, s := range chosen {
		if err := s.measure(ctx, &tables); err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	return tables.print()
}

// tables holds the rows of the results, with tabs between the cells.
type tables struct{ callers, graph, errors []string }

func (t *tables) print() error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, table := range []struct {
		head string
		rows []string
	}{
		{"Against the truth\tinput\tsamples\tperf: true\tfalse\tours: true\tfalse\trecovered\tsound\twhole", t.callers},
		{"Against the call graph\tinput\tsamples\tperf: true\tfalse\tours: true\tfalse\timpossible edge", t.graph},
		{"Errors", t.errors},
	} {
		if len(table.rows) > 0 {
			fmt.Fprintf(w, "%s\n%s\n\n", table.head, strings.Join(table.rows, "\n"))
		}
	}
	fmt.Fprint(w, legend)
	return w.Flush()
}

const legend = `true, false: the sampled function's caller; the rest have a placeholder or none.
recovered: true of those where perf is false. whole: equal to the truth up to the root.
sound: equal to the truth wherever no placeholder stands.
`
