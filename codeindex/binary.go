package codeindex

import (
	"cmp"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/stackmend/stackmend/internal/codeindex/objfile"
)

type lazyBinary struct {
	once sync.Once
	file *objfile.File
	err  error
}

var errNoFile = errors.New("the memory maps no file")

// File returns the binary that the region maps, opening it on first use.
func (r *Region) File() (*objfile.File, error) {
	r.binary.once.Do(func() { r.binary.file, r.binary.err = r.open(false) })
	return r.binary.file, r.binary.err
}

// isAtHand reports whether the binary can be opened. It fetches none that no sample lies in.
func (r *Region) isAtHand() bool {
	if r.index.library.Fetches() && r.index.hits[r.Mapping.version()] == nil {
		_, err := r.open(true)
		return err == nil
	}
	_, err := r.File()
	return err == nil
}

func (r *Region) open(localOnly bool) (*objfile.File, error) {
	m, x := r.Mapping, r.index
	if m == nil {
		return nil, errNoFile
	}
	embedded := cmp.Or(x.embedded[[2]string{m.Path, m.BuildID}], x.embedded[[2]string{m.Path}])
	if !m.HasFile() && (embedded == nil || !strings.HasPrefix(m.Path, memfdPrefix)) {
		return nil, errNoFile
	}
	host := x.log.Host
	ref := objfile.Ref{
		Path: m.Path, BuildID: m.BuildID, Start: m.Start, Size: m.Size, Offset: m.Offset,
		Device: m.Device, Inode: m.Inode, Generation: m.Generation, Kernel: m.Kernel, Snapshot: m.Snapshot,
		Host: host.Name, KernelRelease: host.KernelRelease, RecordedAt: host.RecordedAt, Age: x.ageOf(m),
		Superseded: x.isSuperseded(m), Returns: x.hits[m.version()].returnOffsets(), LocalOnly: localOnly,
	}
	if embedded != nil {
		ref.Image, ref.DebugImage, ref.SupplementImage = embedded.Image, embedded.DebugImage, embedded.SupplementImage
		ref.Symbols = embedded.Symbols
	}
	return x.library.Open(ref)
}

// Locate returns the region's binary, and where in it a run-time address lies.
func (r *Region) Locate(address uint64) (file *objfile.File, fileAddress uint64, ok bool) {
	file, err := r.File()
	if err != nil {
		return nil, 0, false
	}
	if r.Mapping.Kernel {
		return file, address, true
	}
	fileAddress, ok = file.Address(address - r.Mapping.Start + r.Mapping.Offset)
	return file, fileAddress, ok
}

// ageOf returns how long before the recording's end a mapping was made, or 0 if that is not known.
func (x *Index) ageOf(m *Mapping) time.Duration {
	end := x.log.Host.LastTime
	if offset := x.source.WallOffset; offset != nil && x.log.Host.RecordedAt != 0 {
		end = x.log.Host.RecordedAt - *offset
	}
	if m.Life.From <= 0 || end < m.Life.From { // the first was there before the recording began
		return 0
	}
	return time.Duration(end - m.Life.From)
}

// pathOnDevice is a path in one file system. Containers have different files under one path.
type pathOnDevice struct {
	path   string
	device uint64
}

func (m *Mapping) pathOnDevice() pathOnDevice {
	return pathOnDevice{strings.TrimSuffix(m.Path, " (deleted)"), m.Device}
}

func lastAtEachPath(log *Log) map[pathOnDevice]*Mapping {
	last := map[pathOnDevice]*Mapping{}
	for i := range log.Mappings {
		m := &log.Mappings[i]
		if m.Inode == 0 || strings.HasSuffix(m.Path, " (deleted)") {
			continue
		}
		if other := last[m.pathOnDevice()]; other == nil || other.Life.From <= m.Life.From {
			last[m.pathOnDevice()] = m
		}
	}
	return last
}

// isSuperseded reports whether another file has later been mapped from a mapping's path.
func (x *Index) isSuperseded(m *Mapping) bool {
	last := x.lastAtPath[m.pathOnDevice()]
	return last != nil && m.Inode != 0 && objfile.AreTwoFiles(m.Inode, m.Generation, last.Inode, last.Generation)
}
