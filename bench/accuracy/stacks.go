package main

import (
	"context"
	"fmt"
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

type sample struct {
	stack
	namedLeaf, dartLeaf bool
}

// known returns the frames up to the first placeholder.
func (s stack) known() stack {
	if i := slices.IndexFunc(s, isPlaceholder); i >= 0 {
		return s[:i]
	}
	return s
}

// stacks holds the samples that have a user frame.
type stacks map[sampleID]sample

// reader reads stacks from stackmend and from perf, and names their functions alike.
type reader struct {
	// likePerf names frames by their place in a file, which is all that perf tells.
	likePerf bool
	library  *objfile.Library
	names    map[place]string
}

// place is an attribution address as an offset in a file.
type place struct {
	path   string
	offset uint64
}

func newReader(likePerf bool) *reader {
	return &reader{likePerf, objfile.NewLibrary(objfile.Search{}), map[place]string{}}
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
		if next, _ := file.Function(address + 1); next.Name == "__restore_rt" {
			name = next.Name // perf subtracts one from this address too, though no call pushed it
		} else if symbol, ok := file.Function(address); ok {
			name = symbol.Name
		} else if routine, _ := file.Routine(address); routine != nil {
			name = fmt.Sprintf("%s+%#x", name, routine.Start)
		}
	}
	r.names[p] = name
	return name
}

func (r *reader) mended(ctx context.Context, recording string, v view) (stacks, error) {
	return r.process(ctx, recording, v, config.Default().Visitors)
}

// asSampled returns the stacks with no repairs, which is how perf shows them.
func (r *reader) asSampled(ctx context.Context, recording string, v view) (stacks, error) {
	namesOnly := slices.DeleteFunc(config.Default().Visitors, func(item visitors.Item) bool { return item.Name != "symbolize" })
	return r.process(ctx, recording, v, namesOnly)
}

func (r *reader) process(ctx context.Context, recording string, v view, chain visitors.Chain) (stacks, error) {
	cfg := config.Default()
	c := &collector{reader: r, stacks: stacks{}}
	cfg.Visitors = append(slices.Clip(chain), visitors.Item{Visitor: c})
	open := func(context.Context) (*ingest.Recording, error) {
		rec, err := stackmend.Open(recording, cfg)
		if err == nil {
			v.apply(rec)
		}
		return rec, err
	}
	_, err := stackmend.Process(ctx, []stackmend.Input{{Name: recording, Open: open}}, cfg, c)
	return c.stacks, err
}

// collector is the export that keeps every stack.
type collector struct {
	*reader
	stacks stacks
	code   *codeindex.Index
}

// Steps makes it a visitor too, only to learn the input's code.
func (c *collector) Steps(in *visitors.Input) []visitors.Step {
	c.code = in.Code
	return nil
}

func (c *collector) Close() error { return nil }

func (c *collector) Encode(b *samples.Batch) func() error {
	return func() error {
		for row := range b.Len() {
			if s := c.sampleOf(b.AppendFrames(nil, row)); len(s.known()) > 0 {
				c.stacks[sampleID{b.TID[row], b.Time[row]}] = s
			}
		}
		return nil
	}
}

func (c *collector) sampleOf(frames []*samples.Frame) (s sample) {
	s.dartLeaf = isDart(c.code.RegionOf(frames[0]))
	for _, f := range frames {
		// A function that left by a tail jump is on no stack, so no truth has it.
		if f.Address.Mode != samples.User || f.Origin == samples.TailCall {
			continue
		}
		name := f.Function()
		if len(s.stack) == 0 {
			s.namedLeaf = !strings.HasPrefix(name, "[") || strings.HasPrefix(name, "[Stub] ") || strings.Contains(name, "+0x")
		}
		if c.likePerf && f.Module != nil {
			name = c.name(place{f.Module.Path, f.Address.Attribution() - f.Module.Start + f.Module.Offset})
		}
		s.stack = append(s.stack, name)
	}
	return s
}

func isDart(region *codeindex.Region) bool {
	if region == nil || region.Code != nil {
		return region != nil
	}
	file, err := region.File()
	return err == nil && file.IsDart()
}
