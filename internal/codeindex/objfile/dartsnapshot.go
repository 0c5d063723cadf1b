package objfile

import (
	"cmp"
	"debug/elf"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/dartname"
	"github.com/stackmend/stackmend/samples"
)

// The Dart VM's own profiler gives neither the build id of a snapshot nor offsets in its file. What
// it gives is the size of the code, the return addresses in it, and at times names for them. The
// code runs from behind the header of one of the snapshot's exported symbols to the end of its
// segment.

// instructionsHeader is the size of that header.
const instructionsHeader = 64

var (
	errNoSnapshot       = &Problem{"the recorded build was not found", "pass the program, or the file of -S or --split-debug-info, with --debug-dir"}
	errSeveralSnapshots = &Problem{"several builds fit the recording", "pass only the recorded one with --debug-dir"}
)

// openSnapshot returns a File whose offsets count from the start of ref's mapping.
func (l *Library) openSnapshot(ref *Ref) (*File, error) {
	im, problem := l.findSnapshot(ref)
	if im == nil && len(ref.Symbols) == 0 {
		return nil, problem
	}
	return l.files.Get(fileKey{parts: parts{binary: im}, symbols: firstOf(ref.Symbols), snapshotSize: ref.Size}, func() *File {
		f := l.newBareFile()
		var start uint64
		if im != nil {
			l.attach(f, parts{binary: im})
			start, _ = im.snapshotCode(ref.Size)
			f.segments = []elf.ProgHeader{{Type: elf.PT_LOAD, Flags: elf.PF_X, Vaddr: start, Filesz: ref.Size, Memsz: ref.Size}}
		}
		f.dart = true
		f.nameAsTraced(ref.Symbols, start)
		return f
	}), nil
}

// nameAsTraced gives the trace's own names to the addresses that the file has none for. They come
// with no bounds, so they cannot serve as symbols. Those of one address are innermost first.
func (f *File) nameAsTraced(traced []Symbol, start uint64) {
	names := map[uint64][]samples.Line{}
	for _, s := range traced {
		names[start+s.Start] = append(names[start+s.Start], samples.Line{Function: dartname.Symbol(s.Name), SystemName: s.Name})
	}
	for address, lines := range names {
		if _, isNamed := f.Function(address); !isNamed {
			f.linesAt.Get(address, func() []samples.Line { return lines })
		}
	}
}

// findSnapshot returns the program at the recorded path or else the one build in the debug
// directories that fits, with its code if that is there.
func (l *Library) findSnapshot(ref *Ref) (best *image, problem *Problem) {
	for _, path := range append([]string{ref.Path}, l.search.copies(ref.Path)...) {
		if im, err := l.mapELF(path); err == nil {
			if snapshot := cmp.Or(im.snapshot, im); snapshot.isTraced(ref) {
				return snapshot, nil
			}
		}
	}
	for im := range l.debugDirImages() {
		switch snapshot := cmp.Or(im.snapshot, im); {
		case !snapshot.isTraced(ref):
		case best != nil && best.buildID != snapshot.buildID:
			return nil, errSeveralSnapshots
		case best == nil || !best.hasCode():
			best = snapshot
		}
	}
	if best != nil {
		return best, nil
	}
	return nil, errNoSnapshot
}

// debugDirImages yields the ELF files in the debug directories, in the same order each time.
func (l *Library) debugDirImages() iter.Seq[*image] {
	return func(yield func(*image) bool) {
		for _, dir := range l.search.DebugDirs {
			paths := slices.Concat(slices.Collect(maps.Values(l.scan(dir, true)))...)
			for _, path := range slices.Sorted(slices.Values(paths)) {
				if im, err := l.mapELF(path); err == nil && !yield(im) {
					return
				}
			}
		}
	}
}

// snapshotCode returns the address of a snapshot's code, if that can have the given size.
func (im *image) snapshotCode(size uint64) (start uint64, ok bool) {
	for _, p := range im.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && size < p.Memsz {
			start = p.Vaddr + p.Memsz - size
		}
	}
	exported := im.symbols(elf.SHT_DYNSYM)
	for i := range exported.len() {
		if s := exported.at(i); s.value+instructionsHeader == start && strings.HasPrefix(string(exported.name(s)), "_kDart") {
			return start, true
		}
	}
	return 0, false
}

// isTraced reports whether the image is the snapshot that ref stands for, or its debug file.
func (im *image) isTraced(ref *Ref) bool {
	return guarded(func() bool {
		start, ok := im.snapshotCode(ref.Size)
		if !ok {
			return false
		}
		symbols := im.symbols(elf.SHT_SYMTAB).functions(im.functionStarts())
		return im.hasCallsBefore(ref, start, symbols) && (!im.hasSymbols() || agreesWithNames(symbols, ref.Symbols, start))
	})
}

// hasCallsBefore reports whether each of the recording's return addresses can follow a call. The VM
// walks only its own frames, so none of them is junk.
func (im *image) hasCallsBefore(ref *Ref, start uint64, symbols *symbolTable) bool {
	const longestCall = 16
	arch := archOf(im.File)
	checked, missed := 0, 0
	for _, offset := range ref.Returns {
		address := start + offset
		_, fits := symbols.lookup(address - 1)
		if im.hasCode() && arch != "" {
			_, fits = framestate.CallBefore(arch, im.bytesAt(address-longestCall, longestCall), address)
		} else if !im.hasSymbols() {
			continue
		}
		checked++
		if !fits {
			missed++
		}
	}
	// A sample in the middle of a switch of stacks, as when an async function resumes, may have a stray one.
	return missed <= checked/50
}

// agreesWithNames reports whether the names in a trace are those of the file, or obfuscations of them.
func agreesWithNames(symbols *symbolTable, traced []Symbol, start uint64) bool {
	const longestObfuscated = 4
	for i, s := range traced {
		isInlined := i+1 < len(traced) && traced[i+1].Start == s.Start
		name := dartname.Symbol(s.Name)
		if isInlined || dartname.IsStub(name) {
			continue
		}
		own, _ := symbols.lookup(start + s.Start)
		for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
			if len(word) > longestObfuscated && !strings.Contains(own.Name, word) {
				return false
			}
		}
	}
	return true
}
