package engine

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/input"
)

// UsageError marks a request that was refused before any work, as opposed to work that failed.
type UsageError struct{ Err error }

func (e UsageError) Error() string { return e.Err.Error() }
func (e UsageError) Unwrap() error { return e.Err }

// output is a file to write.
type output struct {
	path   string
	format export.Format
}

func exportOptions(cfg *config.Config) export.Options {
	return export.Options{Event: cfg.Event, GroupBy: cfg.GroupBy, Cores: cfg.Workers(), WithSource: cfg.WithSource, Sysroot: cfg.Sysroot}
}

// outputsOf returns the files that cfg lists, each with its format.
func outputsOf(cfg *config.Config) (outputs []output, err error) {
	formatUsed := false
	for _, path := range cfg.Outputs {
		format, err := export.FormatOf(path, "")
		if err != nil {
			format, err = export.FormatOf(path, cfg.Format)
		}
		if err != nil {
			return nil, err
		}
		if err := format.Check(exportOptions(cfg)); err != nil {
			return nil, err
		}
		outputs = append(outputs, output{path, format})
		formatUsed = formatUsed || strings.EqualFold(format.Name, cfg.Format)
	}
	if cfg.Format != "" && !formatUsed {
		return nil, fmt.Errorf("--format %s applies to no output: their extensions name other formats", cfg.Format)
	}
	return outputs, nil
}

// checkExports refuses to write exports and the report over what the run reads, or over a recording.
func checkExports(paths []string, inputs []ingest.Input, cfg *config.Config) error {
	read := slices.Concat(cfg.Jitdumps, cfg.PerfMaps, []string{cfg.File, cfg.Kallsyms, cfg.Vmlinux})
	for _, in := range inputs {
		read = append(read, in.Path)
	}
	paths = append(slices.Clip(paths), cfg.Report)
	return cmp.Or(CheckOutputs(paths, read), sparesRecordings(paths...))
}

// sparesRecordings refuses a path that holds a recording, which unlike a result cannot be made again.
func sparesRecordings(paths ...string) error {
	for _, path := range paths {
		if path != Stream && input.IsRecording(path, formats) {
			return fmt.Errorf("%s is a recording, and may not be overwritten; give the result another name", path)
		}
	}
	return nil
}

// CheckOutputs refuses to write a file twice, or over one that is read, under whatever name.
// Empty paths are passed over.
func CheckOutputs(written, read []string) error {
	bySize := map[int64][]fs.FileInfo{}
	for _, path := range read {
		if info := regularFile(path, os.Stdin); info != nil {
			bySize[info.Size()] = append(bySize[info.Size()], info)
		}
	}
	seen := map[string]bool{}
	for _, path := range written {
		if path == "" || path == os.DevNull {
			continue
		}
		info := regularFile(path, os.Stdout)
		if info != nil && slices.ContainsFunc(bySize[info.Size()], func(in fs.FileInfo) bool { return os.SameFile(in, info) }) {
			return fmt.Errorf("%s is an input, and may not be overwritten", path)
		}
		absolute, _ := filepath.Abs(path)
		if seen[absolute] {
			return fmt.Errorf("%s would be written twice", path)
		}
		seen[absolute] = true
	}
	return nil
}

func regularFile(path string, stream *os.File) fs.FileInfo {
	info, err := os.Stat(path)
	if path == Stream {
		info, err = stream.Stat()
	}
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return info
}
