package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/codeindex/pointers"
	"github.com/stackmend/stackmend/samples"
)

// fileName is how a buffer ties an embedded file to its mappings.
type fileName struct{ path, buildID string }

// embed adds the sampled binaries, with their debug files, and the sampled kernel symbols to the
// recording's log. They are valid until the library is closed.
func (j *job) embed(ctx context.Context, library *objfile.Library) {
	rec := j.rec
	log := codeOf(rec)
	code := codeindex.New(log, &rec.Source, library)
	code.Witness(func(visit func(*samples.Batch)) { j.readAll(ctx, visit) })

	framesOf := map[fileName][]*samples.Frame{}
	for f := range j.sampledFrames(ctx, code, allCode(log)) {
		if region := code.RegionOf(f); region != nil && region.Mapping != nil && region.Mapping.HasFile() {
			name := fileName{region.Mapping.Path, region.Mapping.BuildID}
			framesOf[name] = append(framesOf[name], f)
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(framesOf), func(a, b fileName) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.buildID, b.buildID))
	}) {
		file, problem := embeddedFile(code, name, framesOf[name])
		isSame := func(f codeindex.EmbeddedFile) bool {
			return f.Path == name.path && cmp.Or(f.BuildID, name.buildID) == name.buildID
		}
		held := slices.IndexFunc(rec.Log.Files, isSame)
		switch {
		case held >= 0 && len(file.Image)+len(file.DebugImage) > 0:
			file.Symbols = rec.Log.Files[held].Symbols
			rec.Log.Files[held] = file
		case held >= 0:
		case problem != "":
			rec.Warnings = append(rec.Warnings, fmt.Sprintf("%s is not embedded: %s", name.path, problem))
		default:
			rec.Log.Files = append(rec.Log.Files, file)
		}
	}
}

// sampledFrames returns the frames of the chains' addresses, and of all others that unwinding may
// come to.
func (j *job) sampledFrames(ctx context.Context, code *codeindex.Index, anyCode *pointers.Code) map[*samples.Frame]bool {
	var mutex sync.Mutex
	all := map[*samples.Frame]bool{}
	j.readAll(ctx, func(b *samples.Batch) {
		view, filter := code.View(), pointers.Filter{Arch: b.Source.Arch}
		found := map[*samples.Frame]bool{}
		var frames []*samples.Frame
		var stack []byte
		for row := range b.Len() {
			s := b.Row(row)
			view.AtRow(b, row)
			frames = view.AppendChain(frames[:0], s.Chain)
			s.Chain = nil
			stack = filter.Apply(&s, anyCode, stack[:0])
			for _, address := range filter.Kept {
				frames = append(frames, view.Frame(samples.Address{Raw: address}, samples.Unwound))
			}
			for _, f := range frames {
				found[f] = true
			}
		}
		mutex.Lock()
		defer mutex.Unlock()
		maps.Copy(all, found)
	})
	return all
}

// embeddedFile returns what stands in for the file that some frames lie in, or why nothing can.
func embeddedFile(code *codeindex.Index, name fileName, frames []*samples.Frame) (file codeindex.EmbeddedFile, problem string) {
	file = codeindex.EmbeddedFile{Path: name.path, BuildID: name.buildID}
	// A Dart executable ends in its snapshot, which is the part that may have a debug file.
	last := code.RegionOf(slices.MaxFunc(frames, func(a, b *samples.Frame) int { return cmp.Compare(a.Module.Offset, b.Module.Offset) }))
	isOther := func(f *samples.Frame) bool { return code.RegionOf(f).Mapping.Inode != last.Mapping.Inode }
	if name.buildID == "" && slices.ContainsFunc(frames, isOther) {
		return file, "several files had this path, and no build id tells them apart"
	}
	binary, err := last.File()
	switch {
	case err != nil:
	case last.Mapping.Kernel:
		file.Symbols = kernelSymbols(binary, frames)
	default:
		file.Image, file.DebugImage, file.SupplementImage = binary.Images()
	}
	if len(file.Symbols)+len(file.Image)+len(file.DebugImage) == 0 {
		problem, _ = last.WhyUnnamed()
	}
	return file, problem
}

func kernelSymbols(kernel *objfile.File, frames []*samples.Frame) (symbols []codeindex.EmbeddedSymbol) {
	for _, f := range frames {
		if symbol, ok := kernel.Function(f.Address.Attribution()); ok {
			symbols = append(symbols, symbol)
		}
	}
	slices.SortFunc(symbols, func(a, b codeindex.EmbeddedSymbol) int { return cmp.Compare(a.Start, b.Start) })
	return slices.Compact(symbols)
}
