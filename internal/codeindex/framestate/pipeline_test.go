package framestate_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
)

type record = map[string]any

// onlyOnTheStack removes the functions that have left by a tail call, which no snapshot shows.
type onlyOnTheStack struct{}

func (onlyOnTheStack) Steps(*visitors.Input) []visitors.Step {
	hasLeft := func(f *samples.Frame) bool { return f.Origin == samples.TailCall }
	return []visitors.Step{{Stack: func(s *visitors.Stack) { s.Frames = slices.DeleteFunc(s.Frames, hasLeft) }}}
}

// fold runs the default chain over the records of a buffer, and returns the weight of each stack.
func fold(t *testing.T, records []record) map[string]int {
	var buffer, folded bytes.Buffer
	for _, r := range records {
		if err := json.NewEncoder(&buffer).Encode(r); err != nil {
			t.Fatal(err)
		}
	}
	path, cfg := filepath.Join(t.TempDir(), "samples.jsonl"), config.Default()
	if err := os.WriteFile(path, buffer.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg.Visitors = append(cfg.Visitors, visitors.Item{Visitor: onlyOnTheStack{}})
	inputs, err := stackmend.Files([]string{path}, cfg)
	if err != nil {
		t.Fatal(err)
	}
	format, err := export.FormatOf("", "folded")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := stackmend.Process(t.Context(), inputs, cfg, format.New(&folded, export.Options{})); err != nil {
		t.Fatal(err)
	}
	weights := map[string]int{}
	for line := range strings.Lines(folded.String()) {
		space := strings.LastIndexByte(line, ' ')
		weights[line[:space]], _ = strconv.Atoi(strings.TrimSpace(line[space:]))
	}
	return weights
}

func TestARM64SnapshotsGiveTrueStacks(t *testing.T) {
	for _, command := range framestate.ARM64Builds {
		t.Run(command, func(t *testing.T) {
			path, text, snapshots := framestate.Snapshots(t, command)
			for input, fill := range map[string]func(record, framestate.Snapshot){
				"stack bytes":  func(r record, s framestate.Snapshot) { r["stack"] = s.Stack },
				"chain and lr": func(r record, s framestate.Snapshot) { r["callers"] = s.Chain },
			} {
				if input == "chain and lr" && strings.Contains(command, "-fomit-frame-pointer") {
					continue
				}
				records := []record{
					{"type": "buffer", "version": 1, "arch": "arm64"},
					{"type": "mapping", "path": path, "start": text.Addr, "size": text.Size, "offset": text.Offset},
				}
				want := map[string]int{}
				for i, s := range snapshots {
					sample := record{"type": "sample", "time": i, "pc": s.PC, "sp": s.SP, "fp": s.FP, "lr": s.LR}
					fill(sample, s)
					records = append(records, sample)
					want[strings.Join(s.Functions, ";")]++
				}
				got := fold(t, records)
				for stack, weight := range got {
					if weight != want[stack] {
						t.Errorf("%s: %d samples have %s, want %d", input, weight, stack, want[stack])
					}
				}
				if len(got) != len(want) {
					t.Errorf("%s: got %d stacks, want %d", input, len(got), len(want))
				}
			}
		})
	}
}
