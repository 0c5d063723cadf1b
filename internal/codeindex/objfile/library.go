package objfile

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stackmend/stackmend/internal/memo"
)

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
	// Snapshot marks the code of a Dart snapshot. Its File's offsets count from the mapping's start.
	Snapshot bool
	// Host and KernelRelease describe the recorded machine.
	Host, KernelRelease string
	// RecordedAt is a Unix time in nanoseconds by which the recording had ended, and Age how long
	// before its end the file was mapped, at least.
	RecordedAt int64
	Age        time.Duration
	// Superseded is set if the recording later maps another file from the same path.
	Superseded bool
	// LocalOnly keeps the binary from being fetched: no sample is known to lie in it.
	LocalOnly bool
	// Returns are the offsets that the recording's calls return to. Only a Snapshot needs them.
	Returns []uint64
	// Image is the whole file, DebugImage its debug file and SupplementImage the dwz supplement of
	// that, where the recording holds them.
	Image, DebugImage, SupplementImage []byte
	// Symbols are those that the recording holds: at file offsets, or run-time addresses if Kernel.
	Symbols []Symbol
}

// Library opens the binaries of a run, each once.
type Library struct {
	*disk
	// run is the library of the whole run, which keeps the Files that owe nothing to one input.
	run      *Library
	embedded memo.Once[*byte, outcome[*image]]
	files    memo.Once[fileKey, *File]
	linkages memo.Map[uint64, *Linkage]
}

// disk holds what has been read from this machine.
type disk struct {
	search Search
	vdso   func() *image

	paths    memo.Once[string, outcome[*image]]
	kallsyms memo.Once[string, outcome[*Kallsyms]]
	scans    memo.Once[scanKey, map[string][]string]
	fetched  memo.Once[[2]string, outcome[*image]]

	// background is the work of reading ahead, which stops once closed is set.
	background sync.WaitGroup
	closed     atomic.Bool

	mutex    sync.Mutex
	releases []func()
}

type outcome[T any] struct {
	value T
	err   error
}

// parts are the ELF files that a File is read from. The last two are searched for if they are nil.
type parts struct {
	// binary is a debug file if nothing else is at hand.
	binary, debugFile, supplement *image
}

// fileKey holds all that a File depends on.
type fileKey struct {
	parts
	symbols *Symbol // the first
	kernel  kernelKey
	// snapshotSize is the size of a Dart snapshot's code, which tells where its offsets count from.
	snapshotSize uint64
}

type kernelKey struct {
	path, buildID, host, release string
	start, offset                uint64
}

// NewLibrary returns a library that has opened nothing yet.
func NewLibrary(search Search) *Library {
	l := &Library{disk: &disk{search: search, vdso: sync.OnceValue(readOwnVDSO)}}
	l.run = l
	return l
}

// ForInput returns a library that shares this one's files, and keeps to itself those that an input
// holds, so that they are freed with the input. It needs no Close.
func (l *Library) ForInput() *Library { return &Library{disk: l.disk, run: l.run} }

// Close unmaps all files. Nothing that came from the library may be used afterwards, but strings.
func (l *Library) Close() {
	l.closed.Store(true)
	l.background.Wait()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, release := range l.releases {
		release()
	}
	l.releases = nil
}

// Open returns the file that ref describes, or a [*Problem]. Refs to one binary give the same File.
func (l *Library) Open(ref Ref) (*File, error) {
	if len(ref.Image)+len(ref.DebugImage)+len(ref.Symbols) == 0 {
		l = l.run
	}
	if ref.Snapshot {
		return l.openSnapshot(&ref)
	}
	if ref.Kernel {
		kernel := kernelKey{ref.Path, ref.BuildID, ref.Host, ref.KernelRelease, ref.Start, ref.Offset}
		key := fileKey{symbols: firstOf(ref.Symbols), kernel: kernel}
		return l.files.Get(key, func() *File { return l.newKernelFile(ref) }), nil
	}
	p, problem := l.partsOf(&ref)
	if p.binary == nil && len(ref.Symbols) == 0 {
		return nil, problem
	}
	return l.fileOf(p, &ref), nil
}

func (l *Library) partsOf(ref *Ref) (p parts, problem *Problem) {
	p.debugFile, _ = l.parseEmbedded(ref.DebugImage)
	p.supplement, _ = l.parseEmbedded(ref.SupplementImage)
	if len(ref.Image) > 0 {
		p.binary, problem = l.parseEmbedded(ref.Image)
	} else {
		p.binary, problem = l.findBinary(ref)
	}
	p.binary = cmp.Or(p.binary, p.debugFile)
	if p.binary != nil {
		p.binary = p.binary.part(ref.Offset)
		// The mappings of a Dart executable's two parts share one path, and so one debug file.
		if p.debugFile != nil && p.debugFile.buildID != p.binary.buildID {
			p.debugFile = nil
		}
	}
	return p, problem
}

func (l *Library) parseEmbedded(data []byte) (*image, *Problem) {
	if len(data) == 0 {
		return nil, nil
	}
	o := l.embedded.Get(&data[0], func() outcome[*image] {
		im, err := parseImage(data)
		return outcome[*image]{im, err}
	})
	if o.err != nil {
		return nil, unreadable(o.err, "")
	}
	return o.value, nil
}

// fileOf returns the File of some parts, and of the lists of symbols that ref holds.
func (l *Library) fileOf(p parts, ref *Ref) *File {
	recorded, debugImage := ref.Symbols, ref.DebugImage
	return l.files.Get(fileKey{parts: p, symbols: firstOf(recorded)}, func() *File {
		f := l.newBareFile()
		if p.binary != nil {
			l.attach(f, p)
		}
		if len(debugImage) > 0 && p.debugFile == nil {
			f.dartSymbols = func() []byte { return debugImage }
		}
		f.finders = append(f.finders, embedded(recorded, f.Address))
		return f
	})
}

func firstOf(symbols []Symbol) *Symbol {
	if len(symbols) == 0 {
		return nil
	}
	return &symbols[0]
}

func (l *Library) mapELF(path string) (*image, error) {
	o := l.paths.Get(path, func() outcome[*image] {
		im, release, err := mapELF(path)
		if err == nil {
			l.atClose(release)
		}
		return outcome[*image]{im, err}
	})
	return o.value, o.err
}

func (l *Library) atClose(release func()) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.releases = append(l.releases, release)
}
