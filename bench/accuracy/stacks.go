package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
)

// stack is the user frames of a sample, innermost first, each as the name of its function.
type stack []string

type sampleID struct{ tid, time int64 }

type stacks map[sampleID]stack

// reader reads stacks from stackmend and from perf, and names their functions alike.
type reader struct {
	perfUnwinds bool
	// dartOnly leaves out the samples in the VM's own code and in the C library.
	dartOnly bool
	library  *objfile.Library
	names    map[place]string
}

// place is an attribution address as an offset in a file.
type place struct {
	path   string
	offset uint64
}

func newReader(perfUnwinds, dartOnly bool) *reader {
	return &reader{perfUnwinds, dartOnly, objfile.NewLibrary(objfile.Search{}), map[place]string{}}
}

func (r *reader) close() { r.library.Close() }

// name returns the symbol at a place or, with none, where its function starts.
func (r *reader) name(p place) string {
	if r.names[p] != "" {
		return r.names[p]
	}
	name := path.Base(p.path)
	if file, err := r.library.Open(objfile.Ref{Path: p.path, Offset: p.offset}); err == nil {
		address, _ := file.Address(p.offset)
		if symbol, ok := file.Function(address); ok {
			name = symbol.Name
		} else if routine, _ := file.Routine(address); routine != nil {
			name = fmt.Sprintf("%s+%#x", name, routine.Start)
		}
	}
	r.names[p] = name
	return name
}

func (r *reader) truth(ctx context.Context, recording string) (stacks, error) {
	if r.perfUnwinds {
		return r.perfScript(ctx, recording)
	}
	return r.process(ctx, recording, view{}, visitors.Default())
}

// both returns a view's stacks as they were sampled, which is how perf shows them, and mended.
func (r *reader) both(ctx context.Context, recording string, v view) (perfs, ours stacks, err error) {
	namesOnly := slices.DeleteFunc(visitors.Default(), func(item visitors.Item) bool { return item.Name != "symbolize" })
	if perfs, err = r.process(ctx, recording, v, namesOnly); err != nil {
		return nil, nil, err
	}
	ours, err = r.process(ctx, recording, v, visitors.Default())
	return perfs, ours, err
}

func (r *reader) process(ctx context.Context, recording string, v view, chain visitors.Chain) (stacks, error) {
	cfg := config.Default()
	cfg.Visitors = chain
	open := func() (*ingest.Recording, error) {
		rec, err := stackmend.Open(recording, cfg)
		if err == nil {
			v.apply(rec)
		}
		return rec, err
	}
	c := collector{r, stacks{}}
	_, err := stackmend.Process(ctx, []stackmend.Input{{Name: recording, Open: open}}, cfg, c)
	return c.stacks, err
}

// collector is the export that keeps every stack.
type collector struct {
	*reader
	stacks stacks
}

func (c collector) Close() error { return nil }

func (c collector) Encode(b *samples.Batch) func() error {
	return func() error {
		for row := range b.Len() {
			frames := b.AppendFrames(nil, row)
			if c.dartOnly && !isDart(frames[0]) {
				continue
			}
			var s stack
			for _, f := range frames {
				switch lines := f.Shown(); {
				case f.Address.Mode != samples.User:
				case c.perfUnwinds && f.Module != nil:
					s = append(s, c.name(place{f.Module.Path, f.Address.Attribution() - f.Module.Start + f.Module.Offset}))
				default:
					s = append(s, lines[len(lines)-1].Function)
				}
			}
			c.stacks[sampleID{b.TID[row], b.Time[row]}] = s
		}
		return nil
	}
}

func isDart(f *samples.Frame) bool {
	region := codeindex.RegionOf(f)
	if region == nil || region.Code != nil {
		return region != nil
	}
	file, err := region.File()
	return err == nil && file.IsDart()
}

// perfScript returns perf's stacks, which it prints as file offsets with the one subtracted.
func (r *reader) perfScript(ctx context.Context, recording string) (stacks, error) {
	cmd := exec.CommandContext(ctx, "perf", "script", "-i", recording, "--no-inline", "--ns", "--max-stack", "4096", "-F", "tid,time,ip,dso")
	cmd.Env = append(os.Environ(), "DEBUGINFOD_URLS=")
	text, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmd, err)
	}
	all := stacks{}
	var id sampleID
	for line := range strings.Lines(string(text)) {
		var seconds int64
		var p place
		if !strings.HasPrefix(line, "\t") {
			if _, err := fmt.Sscanf(line, "%d %d.%d", &id.tid, &seconds, &id.time); err == nil {
				id.time += seconds * 1e9
			}
		} else if _, err := fmt.Sscanf(line, "%x %s", &p.offset, &p.path); err == nil && p.offset < 1<<63 {
			p.path = strings.Trim(p.path, "()")
			all[id] = append(all[id], r.name(p))
		}
	}
	return all, nil
}
