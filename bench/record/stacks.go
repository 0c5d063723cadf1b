//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/bench/internal/workload"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/samples"
)

// judge records a program, and returns its row of the table.
func judge(ctx context.Context, binary string, p workload.Program) (row string, err error) {
	var command []string
	if p.Source == "" {
		command, err = workload.Dart2JS()
	} else {
		command, err = p.Build(ctx, *dir, *seconds)
	}
	if err != nil {
		return "", err
	}
	path := filepath.Join(*dir, p.Name+".buffer")
	if err := workload.Run(ctx, *dir, slices.Concat([]string{binary, "record", "-o", path, "--"}, command)); err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	t, err := count(ctx, path)
	if err != nil {
		return "", err
	}
	impossible := "-"
	if strings.HasPrefix(p.Source, "graph.") {
		impossible = workload.Percent(t.impossible, t.samples)
	}
	return fmt.Sprintf("%s\t%d\t%d\t%d\t%s\t%s\t%s", p.Name, t.samples, t.lost, info.Size()/max(t.samples, 1),
		workload.Percent(t.whole, t.samples-t.tooDeep), workload.Percent(t.tooDeep, t.samples), impossible), nil
}

// tally is a writer that counts samples. TooDeep are those that the kernel's depth limit has cut
// and the stack copy could not complete.
type tally struct{ samples, lost, whole, tooDeep, impossible int64 }

func count(ctx context.Context, path string) (*tally, error) {
	cfg, t := config.Default(), new(tally)
	inputs, err := stackmend.Files([]string{path}, cfg)
	if err == nil {
		_, err = stackmend.Process(ctx, inputs, cfg, t)
	}
	return t, err
}

func (t *tally) Close() error { return nil }

func (t *tally) Encode(b *samples.Batch) func() error {
	return func() error {
		t.lost = b.Source.LostSamples + b.Source.LostRecords
		for row := range b.Len() {
			var names []string
			for _, f := range b.AppendFrames(nil, row) {
				lines := f.Shown()
				names = append(names, lines[len(lines)-1].Function)
			}
			t.add(names, b.Row(row).ChainIsCut)
		}
		return nil
	}
}

func (t *tally) add(names []string, chainWasCut bool) {
	t.samples++
	switch truncated := slices.Contains(names, samples.Truncated); {
	case truncated && chainWasCut:
		t.tooDeep++
	case !truncated && !slices.Contains(names, samples.MissingCaller):
		t.whole++
	}
	for i, caller := range names[1:] {
		allowed := workload.CallersOf()[names[i]]
		if allowed != nil && !slices.Contains(allowed, caller) && caller != samples.Truncated && caller != samples.MissingCaller {
			t.impossible++
			return
		}
	}
}
