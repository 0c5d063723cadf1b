package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/bench/internal/workload"
	"github.com/stackmend/stackmend/config"
)

// subject is something to measure.
type subject struct {
	workload.Program
	// perfUnwinds is set if `perf script` gives the true stacks.
	perfUnwinds bool
	// command, if set, takes the place of building the program.
	command func() ([]string, error)
	// recording, if set, is one that the user made.
	recording string
}

var subjects = []subject{
	{Program: workload.CPP, perfUnwinds: true},
	{Program: workload.Rust, perfUnwinds: true},
	{Program: workload.C, perfUnwinds: true},
	// perf needs the search table, and skips a caller in the PLT, which has no unwind data here.
	{Program: workload.CPP.With("cpp-static", "-static", "-Wl,--eh-frame-hdr"), perfUnwinds: true},
	{Program: workload.CPP.With("cpp-no-plt", "-fno-plt", "-Os", "-fuse-ld=mold"), perfUnwinds: true},
	{Program: workload.CPP.With("cpp-stripped", "-O3", "-s", "-fcf-protection"), perfUnwinds: true},
	{Program: withClang(workload.CPP.With("cpp-clang", "-std=c++17", "-fuse-ld=lld")), perfUnwinds: true},
	{Program: workload.Go},
	{Program: workload.DartAOT},
	{Program: workload.DartExe},
	{Program: workload.DartJIT},
	{Program: workload.Program{Name: "dart2js"}, command: workload.Dart2JS},
}

func withClang(p workload.Program) workload.Program {
	p.Compiler[0] = "clang++"
	return p
}

func recorded(path string, perfUnwinds bool) subject {
	return subject{Program: workload.Program{Name: filepath.Base(path)}, perfUnwinds: perfUnwinds, recording: path}
}

// record returns the path of a recording with the given --call-graph, making it if need be.
func (s subject) record(ctx context.Context, callGraph string) (path string, err error) {
	if s.recording != "" {
		return s.recording, nil
	}
	method, _, _ := strings.Cut(callGraph, ",")
	path = filepath.Join(*dir, s.Name+"."+method+".data")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	var command []string
	if s.command != nil {
		command, err = s.command()
	} else {
		// Each recording gets a binary of its own, as a build need not give the same one twice.
		command, err = s.With(s.Name+"."+method).Build(ctx, *dir, *seconds)
	}
	if err != nil {
		return "", err
	}
	if err := workload.Record(ctx, path, workload.Sampling{Frequency: 4999, CallGraph: callGraph}, command); err != nil {
		return "", err
	}
	return path, removeComments(path)
}

// removeComments deletes the thousands of files that the Dart VM leaves beside a jitdump.
func removeComments(recording string) error {
	rec, err := stackmend.Open(recording, config.Default())
	if err != nil {
		return err
	}
	for _, m := range rec.Log.Mappings {
		if stem, ok := strings.CutSuffix(m.Path, ".dump"); ok {
			comments, _ := filepath.Glob(stem + "-*.cmts")
			for _, path := range comments {
				err = errors.Join(err, os.Remove(path))
			}
		}
	}
	return errors.Join(err, rec.Close())
}

func (s subject) measure(ctx context.Context, t *tables) error {
	path, err := s.record(ctx, "dwarf,16384")
	if err != nil {
		return err
	}
	r := newReader(s.perfUnwinds, strings.HasPrefix(s.Name, "dart"))
	defer r.close()
	truth, err := r.truth(ctx, path)
	if err != nil {
		return err
	}
	for _, v := range views {
		perfs, ours, err := r.both(ctx, path, v)
		if err != nil {
			return err
		}
		switch {
		case v.derive == nil && s.perfUnwinds:
			t.compare(s.Name, v.name, truth, truth, ours)
		case v.derive != nil:
			t.compare(s.Name, v.name, truth, perfs, ours)
		}
		if v.derive == nil && s.hasGraph() {
			if s.perfUnwinds {
				perfs = truth
			}
			t.check(s.Name, v.name, perfs, ours)
		}
	}
	if !s.hasGraph() {
		return nil
	}
	if path, err = s.record(ctx, "fp"); err != nil {
		return err
	}
	perfs, ours, err := r.both(ctx, path, view{})
	t.check(s.Name, "real -g", perfs, ours)
	return err
}

func (s subject) hasGraph() bool { return strings.HasPrefix(s.Source, "graph.") }
