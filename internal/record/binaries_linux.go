package record

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"syscall"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/regular"
)

const (
	// maxHeldFiles keeps a long build's many short-lived programs from using up all files.
	maxHeldFiles = 2048
	// maxEmbeddedBytes is the size of the largest binary that goes into a buffer.
	maxEmbeddedBytes = 512 << 20
)

// binaries holds the mapped files open. By the end of the recording, a file may have been deleted
// or replaced, and its mount namespace may be gone.
type binaries struct {
	held map[identity]*heldBinary
	// sampled lists the files that samples have touched.
	sampled     []*heldBinary
	vdso        []byte
	vdsoBuildID string
}

// identity tells apart the files that have had one path. The kernel gives one of the other two.
type identity struct {
	path, buildID string
	inode         uint64
}

type heldBinary struct {
	*os.File
	// mapping is the first of the file's.
	mapping   codeindex.Mapping
	buildID   string
	isSampled bool
}

const vdsoPath = "[vdso]"

func newBinaries() *binaries {
	b := &binaries{held: map[identity]*heldBinary{}}
	b.vdso, b.vdsoBuildID = objfile.OwnVDSO()
	return b
}

// identityOf is the same before and after hold has filled in the build id.
func identityOf(m *codeindex.Mapping) identity {
	if m.Inode != 0 {
		return identity{path: m.Path, inode: m.Inode}
	}
	return identity{path: m.Path, buildID: m.BuildID}
}

// hold opens the file of a new mapping as its process sees it, and fills in its build id.
func (b *binaries) hold(m *codeindex.Mapping) {
	if is64Bit := m.Start>>32 != 0; m.Path == vdsoPath && is64Bit {
		m.BuildID = b.vdsoBuildID
	}
	if !m.HasFile() || m.Path[0] != '/' {
		return
	}
	id := identityOf(m)
	for _, path := range [...]string{
		fmt.Sprintf("/proc/%d/root%s", m.PID, m.Path),
		fmt.Sprintf("/proc/%d/map_files/%x-%x", m.PID, m.Start, m.Start+m.Size), // only for root
		fmt.Sprintf("/proc/%d/exe", m.PID),
		m.Path,
	} {
		if b.held[id] == nil && len(b.held) < maxHeldFiles {
			if binary := openBinary(path, id); binary != nil {
				binary.mapping = *m
				binary.mapping.BuildID = binary.buildID
				b.held[id] = binary
			}
		}
	}
	if binary := b.held[id]; binary != nil {
		m.BuildID = binary.buildID
	}
}

// openBinary returns the file at path, if it is the one that was mapped.
func openBinary(path string, id identity) *heldBinary {
	file, info, err := regular.Open(path)
	if err != nil {
		return nil
	}
	if id.inode != 0 && info.Sys().(*syscall.Stat_t).Ino != id.inode {
		_ = file.Close()
		return nil
	}
	buildID, err := objfile.ReadBuildID(pathOf(file))
	if err != nil || id.inode == 0 && (buildID == "" || !strings.HasPrefix(buildID, id.buildID)) {
		_ = file.Close()
		return nil
	}
	return &heldBinary{File: file, buildID: buildID}
}

func (b *binaries) noteSampled(m *codeindex.Mapping) {
	if binary := b.held[identityOf(m)]; binary != nil && !binary.isSampled {
		binary.isSampled = true
		b.sampled = append(b.sampled, binary)
	}
}

// unreachable yields the sampled binaries that will not be found at their paths, one at a time.
func (b *binaries) unreachable() iter.Seq2[codeindex.EmbeddedFile, error] {
	return func(yield func(codeindex.EmbeddedFile, error) bool) {
		filesAt := map[string]int{}
		for id := range b.held {
			filesAt[id.path]++
		}
		done := map[identity]bool{}
		for _, binary := range b.sampled {
			file := codeindex.EmbeddedFile{Path: binary.mapping.Path, BuildID: binary.buildID}
			key := identity{path: file.Path, buildID: file.BuildID}
			// Without a build id, an embedded file would stand in for all others of its path.
			if done[key] || file.BuildID == "" && filesAt[file.Path] > 1 || binary.isFoundAt(file.Path) {
				continue
			}
			done[key] = true
			var err error
			file.Image, err = binary.read()
			if !yield(file, err) {
				return
			}
		}
	}
}

func (h *heldBinary) isFoundAt(path string) bool {
	if h.buildID != "" {
		buildID, _ := objfile.ReadBuildID(path)
		return buildID == h.buildID
	}
	return liesAt(h.File, path)
}

func (h *heldBinary) read() ([]byte, error) {
	info, err := h.Stat()
	if err != nil {
		return nil, err
	} else if info.Size() > maxEmbeddedBytes {
		return nil, fmt.Errorf("it is larger than %d MiB", maxEmbeddedBytes>>20)
	}
	image := make([]byte, info.Size())
	if _, err := io.ReadFull(h, image); err != nil {
		return nil, err
	}
	// A file that was overwritten in place is no longer the one that ran.
	if buildID, err := objfile.ReadBuildID(pathOf(h.File)); err != nil || buildID != h.buildID {
		return nil, errors.New("it was overwritten")
	}
	return image, nil
}

func (b *binaries) close() {
	for _, binary := range b.held {
		_ = binary.Close()
	}
}
