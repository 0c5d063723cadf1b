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
	// generated holds the memory files that are no binaries, but a JIT's.
	generated map[identity]bool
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
	// mapping is the sampled one that lies last in the file. A Dart executable has its snapshot there.
	mapping   codeindex.Mapping
	buildID   string
	isSampled bool
}

const vdsoPath = "[vdso]"

func newBinaries() *binaries {
	b := &binaries{held: map[identity]*heldBinary{}, generated: map[identity]bool{}}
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
	id, isInMemory := identityOf(m), strings.HasPrefix(m.Path, "/memfd:")
	if !isInMemory && (!m.HasFile() || m.Path[0] != '/') || b.generated[id] {
		return
	}
	if b.held[id] == nil && len(b.held) < maxHeldFiles {
		for _, path := range pathsOf(m, isInMemory) {
			if binary := openBinary(path, id); binary != nil {
				b.held[id] = binary
				break
			}
		}
	}
	if binary := b.held[id]; binary != nil {
		m.BuildID = binary.buildID
	} else if isInMemory && m.BuildID == "" {
		b.generated[id] = true
	}
}

// pathsOf lists where a mapping's file may be opened.
func pathsOf(m *codeindex.Mapping, isInMemory bool) []string {
	process := fmt.Sprint("/proc/", m.PID)
	mapped := fmt.Sprintf("%s/map_files/%x-%x", process, m.Start, m.Start+m.Size) // only for root
	if !isInMemory {
		return []string{process + "/root" + m.Path, mapped, process + "/exe", m.Path}
	}
	paths := []string{mapped, process + "/exe"}
	for _, fd := range numberedEntries(process + "/fd") {
		path := fmt.Sprint(process, "/fd/", fd)
		if target, _ := os.Readlink(path); target == m.Path {
			paths = append(paths, path)
		}
	}
	return paths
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
	binary := b.held[identityOf(m)]
	if binary == nil {
		return
	}
	if !binary.isSampled {
		binary.isSampled = true
		b.sampled = append(b.sampled, binary)
	}
	if m.Offset >= binary.mapping.Offset {
		binary.mapping = *m
	}
}

// toEmbed yields the sampled binaries that will not be found at their paths, one at a time. With a
// library it yields all sampled ones, and their debug files.
func (b *binaries) toEmbed(library *objfile.Library) iter.Seq2[codeindex.EmbeddedFile, error] {
	return func(yield func(codeindex.EmbeddedFile, error) bool) {
		filesAt := map[string]int{}
		for id := range b.held {
			filesAt[id.path]++
		}
		done := map[identity]bool{}
		for _, binary := range b.sampled {
			file := codeindex.EmbeddedFile{Path: binary.mapping.Path, BuildID: binary.buildID}
			key, isAtPath := identity{path: file.Path, buildID: file.BuildID}, binary.isFoundAt(file.Path)
			if done[key] || isAtPath && library == nil {
				continue
			}
			done[key] = true
			var err error
			if file.BuildID == "" && filesAt[file.Path] > 1 { // it would stand in for them all
				err = errors.New("several files had this path, and no build id tells them apart")
			} else {
				file.Image, err = binary.read()
			}
			if err == nil && library != nil {
				file.DebugImage, file.SupplementImage = binary.debugFiles(library, file.Image, isAtPath)
			}
			if !yield(file, err) {
				return
			}
		}
	}
}

func (h *heldBinary) debugFiles(library *objfile.Library, image []byte, isAtPath bool) (debug, supplement []byte) {
	m := &h.mapping
	ref := objfile.Ref{Path: m.Path, BuildID: h.buildID, Start: m.Start, Size: m.Size, Offset: m.Offset, Device: m.Device, Inode: m.Inode}
	if !isAtPath { // otherwise the path also leads to a debug file beside it
		ref.Image = image
	}
	if file, err := library.ForInput().Open(ref); err == nil {
		_, debug, supplement = file.Images()
	}
	return debug, supplement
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
