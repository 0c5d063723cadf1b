package objfile

import (
	"debug/elf"
	"os"
	"slices"
	"strings"
	"sync"
)

// identity is what the file system says of a file. Unknown parts are zero.
type identity struct {
	device, inode, generation uint64
	// modified is when the bytes were last written, which a copy can preserve, and changed is when
	// the file took its present state. Both are Unix times in nanoseconds.
	modified, changed int64
}

const deletedSuffix = " (deleted)"

var hostName = sync.OnceValue(func() string {
	name, _ := os.Hostname()
	return name
})

// verify returns why an image cannot be the file that ref mapped, or nil. The image is in place if
// it lies at the recorded path, and is else a copy that the user has pointed us to.
func verify(im *image, ref *Ref, inPlace bool) *Problem {
	if ref.BuildID != "" && !sameBuildID(ref.BuildID, im.buildID) {
		return errOtherBuild
	}
	// All executables of one Dart version have the build id of its runtime.
	isSnapshot := im.part(ref.Offset) != im
	if ref.BuildID != "" && !isSnapshot {
		return nil
	}
	if !im.part(ref.Offset).couldBeMapped(ref, isSnapshot) || inPlace && im.identity.replaces(ref) {
		return errRebuilt
	}
	return nil
}

// replaces reports whether the file has taken the path of the one that ref mapped. That can be told
// only on the recorded machine: anywhere else every file is a copy, with its own inode and times.
func (id identity) replaces(ref *Ref) bool {
	sameDevice := ref.Inode != 0 && id.device == ref.Device
	sameInode := sameDevice && id.inode == ref.Inode &&
		(id.generation == 0 || ref.Generation == 0 || id.generation == ref.Generation)
	switch recorded := ref.RecordedAt; {
	case ref.Host != hostName() && (ref.Host != "" || !sameDevice):
		return false
	case recorded != 0 && id.modified > recorded:
		return true
	case recorded != 0 && id.changed > recorded:
		return false // put back later, with bytes from before
	}
	return sameDevice && !sameInode || strings.HasSuffix(ref.Path, deletedSuffix)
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
