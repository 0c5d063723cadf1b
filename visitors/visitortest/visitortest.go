// Package visitortest runs a chain on stacks that are written as text, for testing visitors, built
// in or not.
//
// A stack is function names, innermost first, with spaces between them: "leaf caller main". Each
// name is a code object of kind native, in every process at all times. A word such as key=value
// is a label of the sample.
package visitortest

import (
	"strings"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/visitors/chain"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
)

// Dropped is the text of a sample that the chain dropped.
const Dropped = "(dropped)"

// Run returns what a chain, given as the YAML of its `visitors` list, makes of a stack.
func Run(t testing.TB, list, stack string, own ...visitors.Definition) string {
	t.Helper()
	const size = 0x100
	var log codeindex.Log
	var sample samples.Sample
	starts, labels := map[string]uint64{}, map[string]string{}
	for _, word := range strings.Fields(stack) {
		if key, value, isLabel := strings.Cut(word, "="); isLabel {
			labels[key] = value
			continue
		}
		if starts[word] == 0 {
			starts[word] = uint64(len(starts)+1) * size
			log.Code = append(log.Code, codeindex.Code{
				Name: word, Start: starts[word], Size: size,
				PID: codeindex.EveryProcess, Kind: codeindex.Native, Life: codeindex.Always,
			})
		}
		sample.Chain = append(sample.Chain, samples.Address{Raw: starts[word] + size/2})
	}
	sample.Chain[0].Kind, sample.Labels = samples.Exact, samples.NewLabels(labels)
	return RunSample(t, list, &log, sample, own...)
}

// RunSample is like [Run], for a sample and code that the test lays out itself.
func RunSample(t testing.TB, list string, log *codeindex.Log, sample samples.Sample, own ...visitors.Definition) string {
	t.Helper()
	cfg, err := config.Parse("chain", []byte("visitors: "+list), own...)
	if err != nil {
		t.Fatal(err)
	}
	library := objfile.NewLibrary(objfile.Search{})
	defer library.Close()
	source := &samples.Source{Arch: samples.AMD64, Events: []samples.Event{{Name: "cpu", Unit: "count"}}}
	b := &samples.Batch{Source: source}
	b.Append(&sample)
	run, err := chain.Start(cfg.Visitors, &visitors.Input{Source: source, Code: codeindex.New(log, source, library)})
	if err != nil {
		t.Fatal(err)
	}
	run.Gather(b)
	run.Visit(b)
	if b.Len() == 0 {
		return Dropped
	}
	return Text(b.AppendFrames(nil, 0))
}

// Text writes a stack's functions, inlined ones too, innermost first.
func Text(stack []*samples.Frame) string {
	var names []string
	for _, f := range stack {
		for _, l := range f.Shown() {
			names = append(names, l.Function)
		}
	}
	return strings.Join(names, " ")
}
