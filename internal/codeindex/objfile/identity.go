package objfile

import (
	"debug/elf"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/mapped"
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
	part, here := im.part(ref.Offset), inPlace && im.identity.onRecordedMachine(ref)
	if !part.couldBeMapped(ref, isSnapshot) {
		return errRebuilt
	}
	if here && !im.identity.replaces(ref) {
		return nil
	}
	// To the file system a copy looks like a rebuild, but a rebuild moves the calls. Some return
	// addresses follow no call even so: a broken chain's, and a signal handler's.
	enough := 3
	if inPlace && ref.Host == "" && ref.Inode == 0 {
		// Only the path names the file, as in a buffer written by hand, whose addresses may be made up.
		enough = 32
	}
	checked, missed := part.checkCalls(ref)
	isCopy, isRebuild := checked >= enough && missed <= checked/50, checked >= enough && missed > checked/4
	if isRebuild || here && !isCopy {
		return errRebuilt
	}
	return nil
}

// checkCalls counts the recording's return addresses in the image, and those that follow no call.
func (im *image) checkCalls(ref *Ref) (checked, missed int) {
	const limit, longestCall = 500, 16
	if ref.Returns == nil || archOf(im.File) == "" || !im.hasCode() {
		return 0, 0
	}
	offsets := ref.Returns()
	_ = mapped.Guard(func() {
		for group := range slices.Chunk(offsets, len(offsets)/limit+1) {
			if group[0]-ref.Offset >= ref.Size {
				continue
			}
			checked++
			end := group[0] - im.base
			if _, ok := framestate.CallBefore(archOf(im.File), within(im.data, end-longestCall, longestCall), end); !ok {
				missed++
			}
		}
	})
	return checked, missed
}

func (id identity) onRecordedMachine(ref *Ref) bool {
	return ref.Host == hostName() || ref.Host == "" && ref.Inode != 0 && id.device == ref.Device
}

// replaces reports whether the file may have taken the path of the one that ref mapped.
func (id identity) replaces(ref *Ref) bool {
	if ref.RecordedAt != 0 && id.modified > ref.RecordedAt {
		return true
	}
	if ref.RecordedAt != 0 && id.changed > ref.RecordedAt {
		return false // put back later, with bytes from before
	}
	sameInode := id.inode == ref.Inode && (id.generation == 0 || ref.Generation == 0 || id.generation == ref.Generation)
	return ref.Inode != 0 && id.device == ref.Device && !sameInode || strings.HasSuffix(ref.Path, deletedSuffix)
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
