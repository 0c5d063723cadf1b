//go:build linux

// Page measures the exported page of the TypeScript recording: its size, and how soon Chromium
// shows it and answers.
//
//	go run ./bench/page [-cache DIR] [-input perf.data]
//
// It needs chromium, node and the packages of `npm ci`, and to record, perf.
package main

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/stackmend/stackmend/bench/internal/corpus"
	"github.com/stackmend/stackmend/bench/internal/measure"
	"github.com/stackmend/stackmend/bench/internal/workload"
	"github.com/stackmend/stackmend/internal/testenv"
)

func main() {
	cache := corpus.CacheFlag()
	input := flag.String("input", "", "measure this recording instead")
	workload.Main(func(ctx context.Context) error {
		if *input != "" {
			return run(ctx, *input)
		}
		files, err := cache.Files(ctx, corpus.TypeScript)
		if err != nil {
			return err
		}
		return run(ctx, files[0])
	})
}

func run(ctx context.Context, recording string) error {
	scratch, err := os.MkdirTemp("", "stackmend-page")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	command, err := measure.Build(ctx, scratch, "cmd/stackmend")
	if err != nil {
		return err
	}
	page := filepath.Join(scratch, "profile.html")
	if err := workload.Run(ctx, ".", []string{command, "process", recording, "-o", page}); err != nil {
		return err
	}
	browser := exec.CommandContext(ctx, "node", testenv.Repo("bench", "page", "measure.js"), page)
	browser.Stdout, browser.Stderr = os.Stdout, os.Stderr
	return browser.Run()
}
