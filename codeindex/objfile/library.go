package objfile

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"path/filepath"
	"strings"
	"sync"

	"github.com/stackmend/stackmend/internal/memo"
)

// Search says where to look for binaries and their symbols, beside the usual places.
type Search struct {
	// DebugDirs hold debug files or unstripped binaries, by build id or by name.
	DebugDirs []string
	// Sysroot is a copy of the recorded machine's file system.
	Sysroot string
	// Kallsyms is a copy of the recorded machine's /proc/kallsyms, and Vmlinux its kernel.
	Kallsyms, Vmlinux string
}

// Ref is what a recording says of a mapped file. All but Path may be zero.
type Ref struct {
	// Path is as the kernel gave it, and BuildID is in lower-case hex.
	Path, BuildID string
	// Start, Size and Offset are the mapping's.
	Start, Size, Offset uint64
	// Device (major<<32 | minor), Inode and Generation identify the file on the recorded machine.
	Device, Inode, Generation uint64
	// Kernel marks the kernel's image or a module. Its File works in run-time addresses.
	Kernel bool
	// Host and KernelRelease describe the recorded machine.
	Host, KernelRelease string
	// RecordedAt is a Unix time in nanoseconds by which the recording had ended.
	RecordedAt int64
	// Image is the whole file, if the recording holds it.
	Image []byte
	// Symbols are those that the recording holds: at file offsets, or run-time addresses if Kernel.
	Symbols []Symbol
}

// Library opens the binaries of a run, each once.
type Library struct {
	search Search
	paths  memo.Once[string, outcome[*mapped]]
	files  memo.Once[fileKey, *File]

	mutex    sync.Mutex
	mappings [][]byte
}

type outcome[T any] struct {
	value T
	err   error
}

type fileKey struct {
	binary  *image
	base    uint64
	symbols *Symbol
}

// NewLibrary returns a library that has opened nothing yet.
func NewLibrary(search Search) *Library { return &Library{search: search} }

// Close unmaps all files. Nothing that came from the library may be used afterwards, but strings.
func (l *Library) Close() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, data := range l.mappings {
		munmap(data)
	}
	l.mappings = nil
}

func (l *Library) mapELF(path string) (*mapped, error) {
	o := l.paths.Get(path, func() outcome[*mapped] {
		m, err := mapELF(path)
		if err == nil {
			l.mutex.Lock()
			defer l.mutex.Unlock()
			l.mappings = append(l.mappings, m.data)
		}
		return outcome[*mapped]{m, err}
	})
	return o.value, o.err
}

// Open returns the file that ref describes. Refs to the same binary give the same File.
func (l *Library) Open(ref Ref) (*File, error) {
	var key fileKey
	if len(ref.Symbols) > 0 {
		key.symbols = &ref.Symbols[0]
	}
	var err error
	if len(ref.Image) > 0 {
		key.binary, err = parseImage(ref.Image)
	} else {
		var m *mapped
		if m, err = l.mapELF(filepath.Join(l.search.Sysroot, strings.TrimSuffix(ref.Path, " (deleted)"))); err == nil {
			key.binary = m.image
			if ref.BuildID != "" && !sameBuildID(ref.BuildID, m.buildID) {
				key.binary, err = nil, errors.New("build id differs")
			}
		}
	}
	if key.binary == nil && key.symbols == nil {
		return nil, err
	}
	if key.binary != nil {
		if trailer := key.binary.data[len(key.binary.data)-16:]; string(trailer[8:]) == "\xdc\xdc\xf6\xf6\x00\x00\x00\x00" && ref.Offset >= binary.LittleEndian.Uint64(trailer) {
			key.base = binary.LittleEndian.Uint64(trailer)
		}
	}
	return l.files.Get(key, func() *File {
		f := &File{headers: new(elf.File)}
		im := key.binary
		if key.base != 0 {
			im, _ = parseImage(within(im.data, key.base, uint64(len(im.data))))
		}
		if im == nil {
			f.finders = []finder{tableOf(ref.Symbols).lookup}
			return f
		}
		f.binary, f.headers, f.dynamic = im, im.File, newDynamic(im)
		_, f.dart = f.Export("_kDartIsolateSnapshotInstructions", "")
		for _, p := range im.Progs {
			if s := p.ProgHeader; s.Type == elf.PT_LOAD {
				s.Off += key.base
				f.segments = append(f.segments, s)
			}
		}
		for _, kind := range []elf.SectionType{elf.SHT_SYMTAB, elf.SHT_DYNSYM} {
			table := sync.OnceValue(func() *symbolTable { return im.symbols(kind).functions(im) })
			f.finders = append(f.finders, func(address uint64) (Symbol, bool) { return table().lookup(address) })
		}
		return f
	}), nil
}
