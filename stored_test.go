package stackmend_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
)

// TestStoredFilesOpen guards what users keep: buffers and chain files of version 1. The fixtures
// stand for files on their disks, so they never change; a new version gets a directory of its own.
// Its run.buffer comes from `stackmend pack run.jsonl -o run.buffer`.
func TestStoredFilesOpen(t *testing.T) {
	const stored = "testdata/stored/v1/"
	text, err := os.ReadFile(stored + "chain.yaml")
	if err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Parse("chain.yaml", text)
	if err != nil {
		t.Fatal(err)
	}
	folded, err := export.FormatOf("", "folded")
	if err != nil {
		t.Fatal(err)
	}
	const wantCPU = `api;[truncated];[collected] 1000
api;marker;main;parse;stub 1000
api;unwound;main;parse;stub 70
`
	const wantFaults = "api;main;parse;page_fault 1\n"
	for _, name := range []string{"run.jsonl", "run.buffer"} {
		inputs, err := stackmend.Files([]string{stored + name}, cfg)
		if err != nil {
			t.Fatal(err)
		}
		var cpu, faults strings.Builder
		report, err := stackmend.Process(t.Context(), inputs, cfg,
			folded.New(&cpu, export.Options{}), folded.New(&faults, export.Options{Event: "faults"}))
		if err != nil {
			t.Fatal(err)
		}
		if cpu.String() != wantCPU || faults.String() != wantFaults || report.Inputs[0].LostSamples != 2 {
			t.Errorf("%s gives\n%s%s%+v", name, &cpu, &faults, report.Inputs)
		}
	}
}
