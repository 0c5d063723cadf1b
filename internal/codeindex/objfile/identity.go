package objfile

import (
	"debug/elf"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// identity is what the file system says of a file. Unknown parts are zero.
type identity struct {
	device, inode, generation uint64
	// modified is when the bytes were last written, which a copy can preserve, and changed is when
	// the file took its present state. Both are Unix times in nanoseconds.
	modified, changed int64
	// hasOtherNames is set if the file has several hard links.
	hasOtherNames bool
}

const deletedSuffix = " (deleted)"

var hostName = sync.OnceValue(func() string {
	name, _ := os.Hostname()
	return name
})

// place is where a candidate for a recorded file lies, which says who vouches for it.
type place uint8

const (
	// atRecordedPath: nobody does. It has to be the very file that was mapped.
	atRecordedPath place = iota
	// inSysroot: the user says that this was the recorded machine's file, but not at what time.
	inSysroot
	// inDebugDir: the user says that this is the recorded file.
	inDebugDir
)

// verify returns why an image cannot be taken for the file that ref mapped, or nil.
func verify(im *image, ref *Ref, where place) *Problem {
	if ref.BuildID != "" && !sameBuildID(ref.BuildID, im.buildID) {
		return errOtherBuild
	}
	// All executables of one Dart version have the build id of its runtime.
	part := im.part(ref.Offset)
	isSnapshot := part != im
	switch id := im.identity; {
	case ref.BuildID != "" && !isSnapshot:
		return nil
	case !part.couldBeMapped(ref, isSnapshot):
		return errMisfit
	case id.isMappedFile(ref) && id.written() <= ref.latestChange():
		return nil
	case ref.Superseded:
		// A copy that is found by its name can stand only for the last file of that name.
		return errSuperseded
	case where == inDebugDir:
		return nil
	case where == inSysroot && id.modified > ref.latestChange():
		return errNewerCopy
	case where == inSysroot:
		return nil
	case ref.Host != "" && ref.Host != hostName():
		return errOtherMachine
	case ref.Inode != 0 || id.written() > ref.latestChange() || strings.HasSuffix(ref.Path, deletedSuffix):
		return errChanged
	}
	return nil // only the path names the file, as in a buffer written by hand
}

// latestChange returns the time after which a change to a file shows it not to be the mapped one.
func (ref *Ref) latestChange() int64 {
	if ref.RecordedAt == 0 {
		return math.MaxInt64
	}
	// The samples' clock drifts from the wall's, and the times of files advance in ticks.
	slack := ref.Age/1000 + 20*time.Millisecond
	return ref.RecordedAt - int64(max(ref.Age-slack, 0))
}

// written returns when the file may last have got other bytes. "cp -p" leaves a trace only in the
// time of the change. So does a new hard link, and perf makes one to each binary for its cache.
func (id identity) written() int64 {
	if id.hasOtherNames {
		return id.modified
	}
	return id.changed
}

// isMappedFile compares inodes. It leaves devices alone, and the inode's high bits: on btrfs and
// overlayfs, stat shows others than the kernel has recorded.
func (id identity) isMappedFile(ref *Ref) bool {
	switch {
	case ref.Inode == 0 || uint32(id.inode) != uint32(ref.Inode):
		return false
	case id.generation != 0 && ref.Generation != 0:
		return id.generation == ref.Generation
	}
	return ref.Host == hostName() || ref.Host == "" && id.device == ref.Device
}

// AreTwoFiles compares the inodes of two mappings on one device. One from /proc has no generation.
func AreTwoFiles(inode, generation, otherInode, otherGeneration uint64) bool {
	return inode != otherInode || generation != otherGeneration && generation != 0 && otherGeneration != 0
}

// Successors holds the files that now have the recorded paths.
type Successors map[string]identity

// OwnBuildID reports whether ref's build id is that of a file which took the mapped file's place
// before the recording ended.
func (s Successors) OwnBuildID(ref *Ref) bool {
	if ref.Host != hostName() {
		return false
	}
	file, seen := s[ref.Path]
	if !seen {
		if mapped, err := mapFileOrMember(ref.Path); err == nil {
			file = mapped.identity
			mapped.release()
		}
		s[ref.Path] = file
	}
	isReplaced := file.device == ref.Device && !file.isMappedFile(ref)
	isOverwritten := file.modified > ref.latestChange()
	if file.written() > ref.RecordedAt || !isReplaced && !isOverwritten {
		return false
	}
	buildID, _ := ReadBuildID(ref.Path)
	return sameBuildID(ref.BuildID, buildID)
}

// couldBeMapped reports whether loading the image could have made ref's mapping. A loader maps whole
// segments, and a program may split such a mapping later; Dart's runtime does not.
func (im *image) couldBeMapped(ref *Ref, whole bool) bool {
	segments := im.segments()
	return ref.Size == 0 || slices.ContainsFunc(segments, func(s elf.ProgHeader) bool {
		if !whole {
			return ref.Offset < s.Off+s.Filesz
		}
		return s.Flags&elf.PF_X != 0 && mapsWhole(ref, s)
	})
}

// mapsWhole reports whether ref maps just the pages of a segment, at one of the usual page sizes.
func mapsWhole(ref *Ref, s elf.ProgHeader) bool {
	return slices.ContainsFunc([]uint64{4 << 10, 16 << 10, 64 << 10}, func(page uint64) bool {
		return ref.Offset == s.Off&^(page-1) && ref.Offset+ref.Size == (s.Off+s.Filesz+page-1)&^(page-1)
	})
}

// segments returns the loadable segments, with offsets in the binary's file.
//
// A debug file keeps their addresses, but seldom their offsets. Linkers give each segment the first
// free offset that agrees with its address modulo the alignment, so that can be done again. Only a
// segment after .bss comes out wrong, and code lies before.
func (im *image) segments() (segments []elf.ProgHeader) {
	var free uint64
	for _, p := range im.Progs {
		s := p.ProgHeader
		if s.Type != elf.PT_LOAD {
			continue
		}
		if !im.hasCode() {
			s.Off, s.Filesz = free+(s.Vaddr-free)%max(s.Align, 1), s.Memsz
			free = s.Off + s.Filesz
		}
		s.Off += im.base
		segments = append(segments, s)
	}
	return segments
}
