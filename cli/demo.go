package cli

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/buffer"
	"github.com/stackmend/stackmend/samples"
)

// demoBuffer is a recording of the VM in testdata/demovm, whose record.sh remakes it.
//
//go:embed demo.jsonl
var demoBuffer []byte

// demoScenes picks the stacks to show, by their mended leaves.
var demoScenes = []struct{ leaf, title string }{
	{"allocate_stub", "A stub that builds no frame"},
	{"quote_csv_field", "A plugin whose address was reused later"},
	{"[collected]", "Code that the VM did not log, where a freed plugin had been"},
}

const demoAdvice = `
Wrote demo.pb.gz and demo.arrow. To look at them:
  go tool pprof -top demo.pb.gz
  go tool pprof -http=localhost: demo.pb.gz
  python3 -c "import pyarrow as pa; print(pa.ipc.open_file('demo.arrow').read_all().select(['leaf', 'weight']))"

For a program of your own:
  perf record -g ./app && stackmend process perf.data -o profile.pb.gz
`

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Mend a built-in recording, and show its stacks before and after",
		Long: `Mends a recording that a small VM made of itself, shows a few stacks before and after, and
writes demo.pb.gz and demo.arrow into the current directory.`,
		Example: "  stackmend demo && go tool pprof -top demo.pb.gz",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			stacks, err := compareStacks(cmd.Context(), demoBuffer)
			if err != nil {
				return err
			}
			cfg := config.Default()
			cfg.Outputs = []string{"demo.pb.gz", "demo.arrow"}
			if _, err := stackmend.Convert(cmd.Context(), []stackmend.Input{demoInput(demoBuffer)}, cfg); err != nil {
				return err
			}
			return showDemo(cmd.OutOrStdout(), stacks)
		},
	}
}

func demoInput(data []byte) stackmend.Input {
	return stackmend.Input{Name: "demovm", Open: func(context.Context) (*ingest.Recording, error) {
		return buffer.JSONLines.Read(ingest.NewFile(data), ingest.Options{Cores: 1})
	}}
}

func showDemo(w io.Writer, stacks []comparedStack) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "A small VM took %d samples of itself. Here are %d of them, innermost frame first.\n", len(stacks), len(demoScenes))
	for _, scene := range demoScenes {
		i := slices.IndexFunc(stacks, func(s comparedStack) bool { return s.frames[0].after == scene.leaf })
		if i < 0 {
			return fmt.Errorf("the demo's recording has no sample in %s", scene.leaf)
		}
		fmt.Fprintf(table, "\n%s:\n  BEFORE\tAFTER\tFAULT\n", scene.title)
		for _, f := range stacks[i].frames {
			fmt.Fprintf(table, "  %s\t%s\t%s\n", f.before, f.after, f.fault)
		}
	}
	fmt.Fprint(table, demoAdvice)
	return table.Flush()
}

// The faults that the chain mends.
const (
	faultMissing = "missing caller, named by the pc marker"
	faultAtEnd   = "return address at its function's very end"
	faultReused  = "address reused by other code"
	faultJunk    = "junk past the thread's root"
)

// comparedStack sets a sample's stack as a plain profiler would name it beside the mended one.
type comparedStack struct {
	frames []comparedFrame
	labels samples.Labels
}

// comparedFrame has an empty name on a side that lacks the frame.
type comparedFrame struct{ before, after, fault string }

func compareStacks(ctx context.Context, data []byte) ([]comparedStack, error) {
	in := demoInput(data)
	rec, err := in.Open(ctx)
	if err != nil {
		return nil, err
	}
	c := &comparer{code: slices.Clone(rec.Log.Code)}
	in.Open = func(context.Context) (*ingest.Recording, error) { return rec, nil }
	_, err = stackmend.Process(ctx, []stackmend.Input{in}, config.Default(), c)
	return c.stacks, err
}

// comparer is an export.Writer.
type comparer struct {
	code   []codeindex.Code
	stacks []comparedStack
}

func (c *comparer) Encode(b *samples.Batch) func() error {
	return func() error {
		for row := range b.Len() {
			sample := b.Row(row)
			c.stacks = append(c.stacks, comparedStack{c.compare(sample.Chain, b.AppendFrames(nil, row)), sample.Labels})
		}
		return nil
	}
}

func (c *comparer) Close() error { return nil }

func (c *comparer) compare(chain []samples.Address, mended []*samples.Frame) (frames []comparedFrame) {
	for _, f := range mended {
		frame := comparedFrame{after: f.Shown()[0].Function, fault: faultMissing}
		if f.Origin == samples.Sampled {
			plain := c.plainLookUp(chain[0].Raw)
			chain, frame.before = chain[1:], plain.Name
			switch {
			case frame.before == frame.after:
				frame.fault = ""
			case f.Address.Kind == samples.Return && f.Address.Raw == plain.Start:
				frame.fault = faultAtEnd
			default:
				frame.fault = faultReused
			}
		}
		frames = append(frames, frame)
	}
	for _, address := range chain {
		frames = append(frames, comparedFrame{before: c.plainLookUp(address.Raw).Name, fault: faultJunk})
	}
	return frames
}

// plainLookUp does as a profiler with a plain address map: it takes the address as it is, and the
// last code that was logged there.
func (c *comparer) plainLookUp(address uint64) codeindex.Code {
	for _, code := range slices.Backward(c.code) {
		if address-code.Start < code.Size {
			return code
		}
	}
	return codeindex.Code{Name: "[unknown]"}
}
