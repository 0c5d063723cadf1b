//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/stackmend/stackmend/bench/internal/corpus"
)

var scalings = []pair{
	{name: "samples", sides: [2]side{recorded(corpus.CPP1M), recorded(corpus.CPP10M)}},
	{name: "stacks", sides: tenfold(50_000, writeStacks)},
	{name: "processes", sides: tenfold(2_000, writeProcesses)},
	{name: "code-objects", sides: tenfold(50_000, writeCodeObjects)},
	{name: "cores-native", sides: [2]side{onCores(corpus.CPP1M, 2), onCores(corpus.CPP1M, 1)}},
	{name: "cores-node", sides: [2]side{onCores(corpus.TypeScript, 2), onCores(corpus.TypeScript, 1)}},
}

func onCores(recording corpus.Recording, cores int) side {
	flag := fmt.Sprintf("--cores=%d", cores)
	return running(recording.Name+" "+flag, recording, "", func(b *bench, files []string) []string { return b.process(files, pprof, flag) })
}

// tenfold compares two generated JSON Lines buffers, with n and ten times n of something.
func tenfold(n int, write func(w io.Writer, n int)) [2]side {
	generated := func(n int) side {
		return side{grouped(int64(n)), func(_ context.Context, b *bench) ([]string, error) {
			file, err := os.CreateTemp(b.scratch, "*.jsonl")
			if err != nil {
				return nil, err
			}
			w := bufio.NewWriter(file)
			fmt.Fprintln(w, `{"type":"buffer","version":1}`)
			write(w, n)
			return b.process([]string{file.Name()}, pprof), errors.Join(w.Flush(), file.Close())
		}}
	}
	return [2]side{generated(n), generated(10 * n)}
}

// The generated code lies in slots of one size.
const slotSize = 256

func slotStart(slot int) int { return (slot + 1) * slotSize }

func writeCode(w io.Writer, pid, function, slot, compiledAt int) {
	fmt.Fprintf(w, `{"type":"code","pid":%d,"name":"f%d","start":%d,"size":%d,"compiled_at":%d}`+"\n",
		pid, function, slotStart(slot), slotSize, compiledAt)
}

func writeSample(w io.Writer, pid, time, leaf, parent, grandparent int) {
	const inside = slotSize / 2
	fmt.Fprintf(w, `{"type":"sample","pid":%d,"tid":%[1]d,"time":%d,"pc":%d,"callers":[%d,%d]}`+"\n",
		pid, time, slotStart(leaf)+inside, slotStart(parent)+inside, slotStart(grandparent)+inside)
}

// writeStacks writes n distinct stacks of a hundred functions.
func writeStacks(w io.Writer, n int) {
	for function := range 100 {
		writeCode(w, 1, function, function, 0)
	}
	for i := range n {
		writeSample(w, 1, i, i%100, i/100%100, i/10_000)
	}
}

// writeProcesses writes n processes, each with code of its own.
func writeProcesses(w io.Writer, n int) {
	const functions = 10
	for pid := 1; pid <= n; pid++ {
		for function := range functions {
			writeCode(w, pid, function, function, pid)
			writeSample(w, pid, pid, function, 0, 0)
		}
	}
}

// writeCodeObjects writes n functions that take turns in a thousand slots, and a sample in each.
func writeCodeObjects(w io.Writer, n int) {
	writeCode(w, 1, 0, 0, 0)
	for i := 1; i < n; i++ {
		slot := 1 + i%1000
		writeCode(w, 1, i, slot, i)
		writeSample(w, 1, i, slot, 0, 0)
	}
}
