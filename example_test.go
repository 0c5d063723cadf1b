package stackmend_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/google/pprof/profile"
	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
)

// hide is a visitor of our own: its options, and one step that runs once per distinct stack.
type hide struct {
	Function string `yaml:"function" doc:"the function to hide"`
}

func (h *hide) Steps(*visitors.Input) []visitors.Step {
	hidden := func(f *samples.Frame) bool { return f.Shown()[0].Function == h.Function }
	return []visitors.Step{{Stack: func(s *visitors.Stack) {
		if slices.ContainsFunc(s.Frames, hidden) {
			s.Frames = slices.DeleteFunc(s.Frames, hidden)
			s.Count("hid a frame")
		}
	}}}
}

// A VM appends its samples in memory, and runs the chain with a visitor of its own.
func Example() {
	cfg, err := config.Parse("chain.yaml", []byte(`
visitors:
  - missing-caller
  - symbolize
  - hide: {function: dispatch}
`), visitors.Definition{
		Name:  "hide",
		New:   func() visitors.Visitor { return new(hide) },
		Needs: []string{"symbolize"},
	})
	if err != nil {
		log.Fatal(err)
	}

	var vm stackmend.Memory
	for i, name := range []string{"allocate", "parse", "dispatch", "main"} {
		vm.Log.Code = append(vm.Log.Code, codeindex.Code{
			Name: name, Start: uint64(i+1) << 12, Size: 64, PID: codeindex.EveryProcess, Life: codeindex.Always,
		})
	}
	// The stub allocate has no frame, so the walk skipped parse. The marker lies in parse.
	vm.Append(samples.Sample{
		Weight: 5,
		Chain:  []samples.Address{{Raw: 0x1008, Kind: samples.Exact}, {Raw: 0x3010}, {Raw: 0x4010}},
		Has:    samples.HasSP | samples.HasFP | samples.HasMarker,
		SP:     0x7f00, FP: 0x7f20, Marker: 0x2008,
	})

	folded, err := export.FormatOf("", "folded")
	if err != nil {
		log.Fatal(err)
	}
	report, err := stackmend.Process(context.Background(), []stackmend.Input{vm.Input()}, cfg, folded.New(os.Stdout, export.Options{}))
	if err != nil {
		log.Fatal(err)
	}
	outcome := report.Visitors[2].Outcomes[0]
	fmt.Println(outcome.Text, "in", outcome.Samples, "sample")
	// Output:
	// main;parse;allocate 5
	// hid a frame in 1 sample
}

// A VM adds its code and samples, and gets the mended profile without a file.
func ExampleMemory() {
	var vm stackmend.Memory
	vm.AddCode(codeindex.Code{Name: "parse", Start: 0x1000, Size: 64})
	vm.AddCode(codeindex.Code{Name: "main", Start: 0x2000, Size: 64})
	vm.AddSample(ingest.Sample{PC: 0x1008, Callers: []uint64{0x2010}})
	vm.AddSample(ingest.Sample{Frames: []ingest.Frame{{Name: "lex", File: "lex.x", Line: 4}, {Address: 0x2010}}})

	show := func(p *profile.Profile) error {
		for _, s := range p.Sample {
			fmt.Println(s.Location[1].Line[0].Function.Name, "called", s.Location[0].Line[0].Function.Name)
		}
		return nil
	}
	inputs := []stackmend.Input{vm.Input()}
	if _, err := stackmend.Process(context.Background(), inputs, config.Default(), export.NewProfileWriter(export.Options{}, show)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// main called parse
	// main called lex
}
