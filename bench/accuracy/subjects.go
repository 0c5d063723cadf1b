package main

import (
	"path/filepath"
	"strings"

	"github.com/stackmend/stackmend/bench/internal/workload"
)

// subject is something to measure.
type subject struct {
	workload.Program
	truth truthSource
	// perfMap is set if the runtime names its code in a perf map, so that perf has no code bytes.
	perfMap bool
	// recording, if set, is a DWARF recording that the user made.
	recording string
}

// truthSource says where the true stacks come from.
type truthSource int

const (
	// perfUnwinds the DWARF recording.
	perfUnwinds truthSource = iota
	// weUnwind the DWARF recording.
	weUnwind
	// weRecord, as the stack is too deep for a copy, or lies in several places.
	weRecord
)

var subjects = []subject{
	{Program: workload.CPP},
	{Program: workload.Rust},
	{Program: workload.C},
	// perf needs the search table, and skips a caller in the PLT, which has no unwind data here.
	{Program: workload.CPP.With("cpp-static", "-static", "-Wl,--eh-frame-hdr")},
	{Program: workload.CPP.With("cpp-no-plt", "-fno-plt", "-Os", "-fuse-ld=mold")},
	{Program: workload.CPP.With("cpp-stripped", "-O3", "-s", "-fcf-protection")},
	{Program: builtBy("clang++", workload.CPP.With("cpp-clang", "-std=c++17", "-fuse-ld=lld"))},
	{Program: workload.Go, truth: weUnwind},
	{Program: workload.DartAOT, truth: weUnwind},
	{Program: workload.DartExe, truth: weUnwind},
	{Program: workload.DartJIT, truth: weUnwind},
	{Program: workload.DartCompiler, truth: weUnwind},

	{Program: workload.PostgreSQL},
	{Program: workload.Redis},
	{Program: workload.OpenSSL},
	{Program: workload.Make},
	{Program: builtBy("musl-gcc", workload.C.With("musl")), truth: weUnwind},
	{Program: builtBy("musl-gcc", workload.C.With("musl-static", "-static")), truth: weUnwind},
	{Program: workload.Python.RunWith("cpython", "-X", "perf"), truth: weRecord, perfMap: true},
	{Program: workload.Python.RunWith("cpython-jitdump", "-X", "perf_jit"), truth: weRecord},
	{Program: workload.HotSpot, truth: weRecord, perfMap: true},
	{Program: workload.Javac, truth: weRecord, perfMap: true},
	{Program: workload.DotNet, truth: weRecord, perfMap: true},
	{Program: workload.CSC, truth: weRecord, perfMap: true},
	{Program: workload.Node, truth: weRecord},
	{Program: workload.NodeMap, truth: weRecord, perfMap: true},
	{Program: workload.Cgo.With("cgo", "-tags=framepointers"), truth: weRecord},
	{Program: workload.Cgo.With("cgo-no-fp"), truth: weRecord},
	{Program: workload.DartAnalyze, truth: weRecord},
	{Program: workload.DartFFI, truth: weRecord},
}

func builtBy(compiler string, p workload.Program) workload.Program {
	p.Compiler[0] = compiler
	return p
}

func recorded(path string, byPerf bool) subject {
	s := subject{Program: workload.Program{Name: filepath.Base(path)}, recording: path}
	if !byPerf {
		s.truth = weUnwind
	}
	return s
}

// hasGraph reports whether graph.txt is true of the program.
func (s subject) hasGraph() bool {
	stem, _, _ := strings.Cut(strings.ToLower(s.Source), ".")
	return stem == "graph" || stem == "cgo" || stem == "ffi"
}

func (s subject) isScript() bool { return strings.HasSuffix(s.Source, ".sh") }
