package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/ingest"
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

// delivery is a set of inputs that go into the same outputs.
type delivery struct {
	inputs  []ingest.Input
	outputs []output
}

func exportOptions(cfg *config.Config) export.Options {
	return export.Options{Event: cfg.Event, GroupBy: cfg.GroupBy, Cores: cfg.Workers()}
}

// plan works out what goes where, and refuses what cannot be.
func plan(inputs []ingest.Input, cfg *config.Config) (deliveries []delivery, err error) {
	switch {
	case cfg.OutputDir != "" && len(cfg.Outputs) > 0:
		return nil, errors.New("give either -o or --output-dir")
	case cfg.OutputDir != "":
		deliveries, err = oneEach(inputs, cfg)
	case len(cfg.Outputs) == 0 && cfg.Report == "":
		return nil, errors.New("nothing to write: give an output, such as -o profile.pb.gz")
	default:
		deliveries, err = allInOne(inputs, cfg)
	}
	if err != nil {
		return nil, err
	}
	written := []string{cfg.Report}
	for _, d := range deliveries {
		for _, o := range d.outputs {
			if err := o.format.Check(exportOptions(cfg)); err != nil {
				return nil, err
			}
			written = append(written, o.path)
		}
	}
	read := slices.Concat(cfg.Jitdumps, cfg.PerfMaps, []string{cfg.File, cfg.Kallsyms, cfg.Vmlinux})
	for _, in := range inputs {
		read = append(read, in.Path)
	}
	return deliveries, CheckOutputs(written, read)
}

func allInOne(inputs []ingest.Input, cfg *config.Config) ([]delivery, error) {
	d, formatUsed := delivery{inputs: inputs}, false
	for _, path := range cfg.Outputs {
		format, err := export.FormatOf(path, "")
		if err != nil {
			if format, err = export.FormatOf(path, cfg.Format); err != nil {
				return nil, err
			}
		}
		d.outputs, formatUsed = append(d.outputs, output{path, format}), formatUsed || strings.EqualFold(format.Name, cfg.Format)
	}
	if cfg.Format != "" && !formatUsed {
		return nil, fmt.Errorf("--format %s applies to no output: their extensions name other formats", cfg.Format)
	}
	return []delivery{d}, nil
}

// oneEach names each result after its input's path below the directory that all inputs share.
func oneEach(inputs []ingest.Input, cfg *config.Config) ([]delivery, error) {
	format, err := export.FormatOf("", cmp.Or(cfg.Format, "pprof"))
	if err != nil {
		return nil, err
	}
	paths := make([]string, len(inputs))
	for i, in := range inputs {
		name := cmp.Or(in.Path, in.Name)
		if name == Stream {
			name = "stdin"
		}
		if paths[i], err = filepath.Abs(name); err != nil {
			return nil, err
		}
	}
	shared := sharedDirectory(paths)
	deliveries := make([]delivery, len(inputs))
	for i, path := range paths {
		path = filepath.Join(cfg.OutputDir, strings.TrimPrefix(path, shared)+format.Extensions[0])
		deliveries[i] = delivery{inputs[i : i+1], []output{{path, format}}}
	}
	return deliveries, nil
}

func sharedDirectory(paths []string) (shared string) {
	for i, path := range paths {
		if i == 0 {
			shared, _ = filepath.Split(path)
		}
		for !strings.HasPrefix(path, shared) {
			shared, _ = filepath.Split(shared[:len(shared)-1])
		}
	}
	return shared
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
