package objfile

import (
	"sync"
	"sync/atomic"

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
	// RecordedAt is a Unix time in nanoseconds by which the recording had ended.
	RecordedAt int64
	// Returns gives the file offsets that the recording's calls return to. It may be slow, and is
	// called only for a file that nothing else vouches for.
	Returns func() []uint64
	// Image is the whole file, if the recording holds it.
	Image []byte
	// Symbols are those that the recording holds: at file offsets, or run-time addresses if Kernel.
	Symbols []Symbol
}

// Library opens the binaries of a run, each once.
type Library struct {
	search Search
	vdso   func() *image

	paths    memo.Once[string, outcome[*image]]
	embedded memo.Once[*byte, outcome[*image]]
	kallsyms memo.Once[string, outcome[*Kallsyms]]
	scans    memo.Once[scanKey, map[string][]string]
	files    memo.Once[fileKey, *File]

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

// fileKey holds all that a File depends on.
type fileKey struct {
	image   *image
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
	return &Library{search: search, vdso: sync.OnceValue(readOwnVDSO)}
}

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
	if ref.Snapshot {
		return l.openSnapshot(&ref)
	}
	if ref.Kernel {
		kernel := kernelKey{ref.Path, ref.BuildID, ref.Host, ref.KernelRelease, ref.Start, ref.Offset}
		key := fileKey{symbols: firstOf(ref.Symbols), kernel: kernel}
		return l.files.Get(key, func() *File { return l.newKernelFile(ref) }), nil
	}
	im, problem := l.imageOf(&ref)
	switch {
	case im != nil:
		return l.fileOf(im.part(ref.Offset), ref.Symbols), nil
	case len(ref.Symbols) > 0:
		return l.fileOf(nil, ref.Symbols), nil
	}
	return nil, problem
}

func (l *Library) imageOf(ref *Ref) (*image, *Problem) {
	if len(ref.Image) == 0 {
		return l.findBinary(ref)
	}
	o := l.embedded.Get(&ref.Image[0], func() outcome[*image] {
		im, err := parseImage(ref.Image)
		return outcome[*image]{im, err}
	})
	if o.err != nil {
		return nil, unreadable(o.err, "")
	}
	return o.value, nil
}

func (l *Library) fileOf(im *image, recorded []Symbol) *File {
	return l.files.Get(fileKey{image: im, symbols: firstOf(recorded)}, func() *File {
		f := newBareFile()
		if im != nil {
			l.attach(f, im)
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
