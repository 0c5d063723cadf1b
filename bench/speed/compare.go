//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/stackmend/stackmend/bench/internal/corpus"
	"github.com/stackmend/stackmend/bench/internal/measure"
	"github.com/stackmend/stackmend/bench/internal/workload"
)

// input is a recording, as perf wrote it or packed into the form that an extension names.
type input struct {
	corpus.Recording
	packedAs string
}

var inputs = append([]input{
	{corpus.CPP2K, ""},
	{corpus.CPP100K, ""},
	{corpus.CPP1M, ""},
	{corpus.C1M, ""},
	{corpus.CPPCompressed, ""},
	{corpus.CPPDwarf, ""},
	{corpus.CPP1M, ".jsonl"},
	{corpus.CPP1M, ".buffer"},
	{corpus.Rust, ""},
	{corpus.Go, ""},
	{corpus.Dart2JS, ""},
	{corpus.DartJIT, ""},
	{corpus.TypeScript, ""},
	{corpus.SmallFiles, ""},
}, shipped()...)

func shipped() (inputs []input) {
	for _, recording := range corpus.Shipped {
		inputs = append(inputs, input{Recording: recording})
	}
	return inputs
}

func (in input) name() string { return in.Name + in.packedAs }

type output struct {
	name, extension string
	// perSample is set if the output holds a row for each sample.
	perSample bool
}

var (
	pprof   = output{"pprof", ".pb.gz", false}
	outputs = []output{pprof, {"folded", ".folded", false}, {"arrow", ".arrow", true}, {"parquet", ".parquet", true}}
)

// row is the cost of turning one input into one output.
type row struct {
	input  input
	output output
	// recorded are perf's files, and files are those that we read.
	recorded, files []string
	command, api    measure.Cost
	peers           []peer
}

// peer is another tool's nearest job.
type peer struct {
	name    string
	command []string
	cost    measure.Cost
}

func (b *bench) compare(ctx context.Context) (rows []row) {
	for _, in := range inputs {
		for _, out := range outputs {
			r, name := row{input: in, output: out}, in.name()+"/"+out.name
			if b.try(ctx, name, func() error { return b.measureRow(ctx, &r) }) {
				log.Printf("%s: %v, %.3g s of CPU", name, r.command, r.command.CPU.Seconds())
				rows = append(rows, r)
			}
		}
	}
	return rows
}

// files returns a recording's files or, with an extension, the one file that they become in that
// form. They have been read, so that no tool has to wait for the disk.
func (b *bench) files(ctx context.Context, recording corpus.Recording, extension string) ([]string, error) {
	files, err := b.cache.Files(ctx, recording)
	if err != nil {
		return nil, err
	}
	if extension == "" {
		return files, measure.Warm(ctx, files)
	}
	converted := []string{filepath.Join(b.scratch, recording.Name+extension)}
	if _, err := os.Stat(converted[0]); err == nil {
		return converted, nil
	}
	verb := "process"
	if extension == ".jsonl" || extension == ".buffer" {
		verb = "pack"
	}
	return converted, workload.Run(ctx, b.scratch, slices.Concat([]string{b.command, verb, "-o"}, converted, files))
}

func (b *bench) measureRow(ctx context.Context, r *row) (err error) {
	r.recorded, err = b.files(ctx, r.input.Recording, "")
	if err != nil {
		return err
	}
	r.files, err = b.files(ctx, r.input.Recording, r.input.packedAs)
	if err != nil {
		return err
	}
	peers := b.peers(r)
	var commands [][]string
	for _, p := range peers {
		commands = append(commands, p.command)
	}
	commands = append(commands, b.process(r.files, r.output))
	if b.viaAPI != "" {
		commands = append(commands, slices.Concat([]string{b.viaAPI, b.path(r.output)}, r.files))
	}
	costs, errs := measure.Medians(ctx, b.budget, commands...)
	if err := errors.Join(errs[len(peers):]...); err != nil {
		return err
	}
	r.command = costs[len(peers)]
	if b.viaAPI != "" {
		r.api = costs[len(peers)+1]
	}
	for i, p := range peers {
		if errs[i] != nil {
			// A peer that cannot read a recording is no rival on it.
			log.Printf("%s: %s failed: %.300v", r.input.name(), p.name, errs[i])
			continue
		}
		p.cost = costs[i]
		r.peers = append(r.peers, p)
	}
	if len(r.peers) == 0 {
		return errors.New("no peer reads it")
	}
	return nil
}

func (b *bench) path(out output) string { return filepath.Join(b.scratch, "out"+out.extension) }

func (b *bench) process(files []string, out output, flags ...string) []string {
	return slices.Concat([]string{b.command, "process", "-o", b.path(out)}, flags, files)
}

// scanJSON parses the fields that every sample has, and only counts them.
const scanJSON = `SELECT count(COLUMNS(*)) FROM read_json('%s', format = 'newline_delimited', columns = {
	type: 'VARCHAR', time: 'BIGINT', pid: 'BIGINT', tid: 'BIGINT', pc: 'VARCHAR', callers: 'VARCHAR[]'})`

func (b *bench) peers(r *row) []peer {
	switch {
	case r.input.packedAs == ".jsonl":
		return []peer{{name: "DuckDB scan", command: []string{"duckdb", "-c", fmt.Sprintf(scanJSON, r.files[0])}}}
	case r.input.packedAs == ".buffer":
		return []peer{{name: "our perf.data", command: b.process(r.recorded, r.output)}}
	case r.output.perSample:
		return []peer{{name: "perf script", command: forEach(r.files, "perf", "script", "--no-inline", "-i")}}
	}
	peers := []peer{{name: "perf report", command: forEach(r.files,
		"perf", "report", "--no-inline", "--stdio", "--no-children", "-g", "folded,0,caller,count", "-s", "comm", "-i")}}
	if r.input.Name == corpus.CPPCompressed.Name {
		return peers // samply finds no samples in it, and is done at once
	}
	return append(peers, peer{name: "samply", command: forEach(r.files,
		"samply", "import", "--save-only", "-o", filepath.Join(b.scratch, "samply.json"))})
}

// forEach runs a tool that takes one file on each of the files, on all cores.
func forEach(files []string, tool ...string) []string {
	if len(files) == 1 {
		return append(tool, files[0])
	}
	script := fmt.Sprintf(`printf '%%s\0' "$0"/*.data | xargs -0 -n 1 -P %d "$@"`, runtime.NumCPU())
	return append([]string{"sh", "-c", script, filepath.Dir(files[0])}, tool...)
}
