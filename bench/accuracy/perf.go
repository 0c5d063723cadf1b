package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// perfScript returns perf's stacks, which it prints as file offsets with the one subtracted.
func (r *reader) perfScript(ctx context.Context, recording string) (stacks, error) {
	text, err := scriptOf(ctx, recording)
	if err != nil {
		return nil, err
	}
	all := stacks{}
	var id sampleID
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, "\t") {
			var seconds int64
			if _, err := fmt.Sscanf(line, "%d %d.%d", &id.tid, &seconds, &id.time); err == nil {
				id.time += seconds * 1e9
			}
			continue
		}
		hex, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		if offset, err := strconv.ParseUint(hex, 16, 63); err == nil { // which leaves out the kernel
			all[id] = sample{stack: append(all[id].stack, r.name(place{strings.Trim(file, "()"), offset}))}
		}
	}
	return all, nil
}

// passesLibc reports whether perf got through frames of the C library or the dynamic linker that
// have no frame record. After an exec, perf 6.1 may look for a library's unwind data where the
// program before had mapped it. It then follows frame pointers instead, and is no truth.
func passesLibc(s stack) bool {
	return slices.ContainsFunc(s, func(name string) bool {
		return strings.HasPrefix(name, "__libc_start_main") || name == "_dl_start"
	}) || slices.Contains(s[:max(0, len(s)-1)], "start_thread")
}

// scriptOf keeps the output of `perf script`, which takes longer than all else, beside our recordings.
func scriptOf(ctx context.Context, recording string) ([]byte, error) {
	kept := recording + ".script"
	keptInfo, keptErr := os.Stat(kept)
	if info, err := os.Stat(recording); err == nil && keptErr == nil && keptInfo.ModTime().After(info.ModTime()) {
		return os.ReadFile(kept)
	}
	cmd := exec.CommandContext(ctx, "perf", "script", "-i", recording, "--no-inline", "--ns", "--max-stack", "4096", "-F", "tid,time,ip,dso")
	cmd.Env = append(os.Environ(), "DEBUGINFOD_URLS=")
	text, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmd, err)
	}
	if filepath.Dir(recording) != *dir {
		return text, nil
	}
	return text, os.WriteFile(kept, text, 0o644)
}
