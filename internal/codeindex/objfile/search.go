package objfile

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"hash/crc32"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Search says where to look for binaries and their symbols, beside the usual places.
type Search struct {
	// DebugDirs hold debug files or unstripped binaries, under any names. One may be such a file.
	DebugDirs []string
	// Sysroot is a copy of the recorded machine's file system.
	Sysroot string
	// Kallsyms is a copy of the recorded machine's /proc/kallsyms, and Vmlinux its kernel.
	Kallsyms, Vmlinux string
}

const systemDebugDir = "/usr/lib/debug"

// maxDirEntries bounds the search of a directory's files for a build id.
const maxDirEntries = 20_000

func perfCache() string {
	home, _ := os.UserHomeDir()
	return cmp.Or(os.Getenv("PERF_BUILDID_DIR"), filepath.Join(home, ".debug"))
}

func isBuildID(id string) bool { return len(id) > 2 && strings.Trim(id, "0123456789abcdef") == "" }

// under returns where a path of the recorded machine lies in a copy of its files. It cannot be
// outside the copy.
func under(root, path string) string { return filepath.Join(root, filepath.Clean("/"+path)) }

// debugRoots returns the directories that are laid out like /usr/lib/debug.
func (s *Search) debugRoots() []string {
	roots := slices.Clone(s.DebugDirs)
	if s.Sysroot != "" {
		roots = append(roots, under(s.Sysroot, systemDebugDir))
	}
	return append(roots, systemDebugDir)
}

// copies returns where the user may have put a copy of a recorded file, by its name.
func (s *Search) copies(path string) (paths []string) {
	if s.Sysroot != "" {
		paths = append(paths, under(s.Sysroot, path))
	}
	for _, dir := range s.DebugDirs {
		paths = append(paths, under(dir, path), under(dir, filepath.Base(path)))
		if filepath.Base(dir) == filepath.Base(path) {
			paths = append(paths, dir)
		}
	}
	return paths
}

// findBinary returns the file that ref mapped or, failing that, its debug file.
func (l *Library) findBinary(ref *Ref) (*image, *Problem) {
	path := strings.TrimSuffix(ref.Path, deletedSuffix)
	if path == vdsoPath {
		return l.findVDSO(ref)
	}
	var best *image
	problem := errNotFound
	for im, why := range l.binaries(ref, path) {
		switch {
		case why == nil && im.hasCode():
			return im, nil
		case why == nil:
			best = cmp.Or(best, im)
		case problem.Reason == errNotFound.Reason:
			problem = why
		}
	}
	if best != nil {
		return best, nil
	}
	return nil, problem
}

// binaries yields the candidates for a mapped file, each with what speaks against it.
func (l *Library) binaries(ref *Ref, path string) iter.Seq2[*image, *Problem] {
	return func(yield func(*image, *Problem) bool) {
		try := func(path string, inPlace bool) bool {
			im, err := l.mapELF(path)
			if err != nil {
				return yield(nil, unreadable(err, findBinary))
			}
			return yield(im, verify(im, ref, inPlace))
		}
		// With a sysroot, only a build id can show that this machine's file is the same.
		if l.search.Sysroot == "" && !try(path, true) {
			return
		}
		for _, copied := range l.search.copies(path) {
			if !try(copied, false) {
				return
			}
		}
		// For a Dart executable's snapshot, the id leads only to the runtime or to other programs.
		for im := range l.withBuildID(ref.BuildID, path) {
			if im.part(ref.Offset) == im && im.couldBeMapped(ref, false) && !yield(im, nil) {
				return
			}
		}
	}
}

// withBuildID yields the files that have a build id: among the given paths, in the trees that are
// indexed by build id, and anywhere in the debug directories.
func (l *Library) withBuildID(id string, paths ...string) iter.Seq[*image] {
	return func(yield func(*image) bool) {
		try := func(paths []string) bool {
			for _, path := range paths {
				if im, err := l.mapELF(path); err == nil && sameBuildID(id, im.buildID) && !yield(im) {
					return false
				}
			}
			return true
		}
		if !isBuildID(id) || !try(paths) || !try(l.search.indexed(id)) {
			return
		}
		for _, dir := range l.search.DebugDirs {
			if !try(l.scan(dir, true)[unpadded(id)]) {
				return
			}
		}
	}
}

// indexed returns the paths that a build id has in .build-id trees, in debuginfod's cache layout,
// and in perf's cache.
func (s *Search) indexed(padded string) (paths []string) {
	for _, digits := range []int{len(padded), 32, 16} { // MD5 and xxHash ids are shorter than SHA-1's
		if digits > len(padded) || len(unpadded(padded)) > digits {
			continue
		}
		id := padded[:digits]
		for _, root := range append(s.debugRoots(), perfCache()) {
			entry := filepath.Join(root, ".build-id", id[:2], id[2:])
			paths = append(paths, entry+".debug", entry, filepath.Join(entry, "elf"), filepath.Join(entry, "debug"),
				filepath.Join(entry, "vdso"), filepath.Join(root, id, "debuginfo"), filepath.Join(root, id, "executable"))
		}
	}
	return paths
}

func unpadded(id string) string { return strings.TrimRight(id, "0") }

// scan returns the paths of the ELF files in a directory, by unpadded build id.
func (l *Library) scan(root string, deep bool) map[string][]string {
	return l.scans.Get(scanKey{root, deep}, func() map[string][]string {
		paths, entries := map[string][]string{}, 0
		start, _ := filepath.EvalSymlinks(root)
		_ = filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
			switch entries++; {
			case entries > maxDirEntries:
				return fs.SkipAll
			case err == nil && entry.IsDir() && path != start && (!deep || entry.Name() == ".build-id" || entry.Name() == ".git"):
				return fs.SkipDir
			}
			for _, binary := range binariesIn(path) {
				if id, _ := ReadBuildID(binary); id != "" {
					paths[unpadded(id)] = append(paths[unpadded(id)], binary)
				}
			}
			return nil // what cannot be read is passed over
		})
		return paths
	})
}

type scanKey struct {
	root string
	deep bool
}

// findDebugFile returns the file that has what was stripped from a binary, or nil.
func (l *Library) findDebugFile(binary *image, dart bool) (best *image) {
	link, checksum := binary.debugLink()
	paths := l.search.debugFiles(binary.path, link)
	if dart && binary.path != "" {
		// `dart compile -S` leaves no link, and its file is usually beside the program.
		paths = append(paths, l.scan(filepath.Dir(binary.path), false)[unpadded(binary.buildID)]...)
	}
	for im := range l.withBuildID(binary.buildID, paths...) {
		if im.hasDWARF() {
			return im
		}
		if best == nil && im.hasSymbols() && im != binary {
			best = im
		}
	}
	if best != nil || link == "" {
		return best
	}
	for _, path := range paths {
		im, err := l.mapELF(path)
		if err == nil && im != binary && (im.buildID == "" || binary.buildID == "") && crc32.ChecksumIEEE(im.data) == checksum {
			return im
		}
	}
	return nil
}

// debugLink returns the name and the checksum of the debug file that the binary names.
func (im *image) debugLink() (name string, checksum uint32) {
	data := im.named(".gnu_debuglink")
	if len(data) < 8 {
		return "", 0
	}
	return filepath.Base(string(cString(data, 0))), im.ByteOrder.Uint32(data[len(data)-4:])
}

// debugFiles returns where a binary's debug file may be by its name, in the order that gdb uses.
func (s *Search) debugFiles(binary, link string) (paths []string) {
	if binary == "" {
		return nil
	}
	dir := filepath.Dir(binary)
	recordedDir := dir
	if s.Sysroot != "" {
		recordedDir = strings.TrimPrefix(dir, filepath.Clean(s.Sysroot))
	}
	name := cmp.Or(link, filepath.Base(binary)+".debug")
	paths = []string{filepath.Join(dir, name), filepath.Join(dir, ".debug", name)}
	for _, root := range s.debugRoots() {
		paths = append(paths, under(root, filepath.Join(recordedDir, name)), filepath.Join(root, name))
	}
	return append(paths, s.DebugDirs...)
}

// findSupplement returns the file that dwz has moved a part of an image's DWARF to, or nil.
func (l *Library) findSupplement(im *image) *image {
	name, id := im.supplementLink()
	if name == "" {
		return nil
	}
	paths := append(l.search.copies(name), name)
	if resolved, err := filepath.EvalSymlinks(im.path); err == nil && !filepath.IsAbs(name) {
		paths[len(paths)-1] = filepath.Join(filepath.Dir(resolved), name)
	}
	for _, root := range l.search.DebugDirs {
		paths = append(paths, under(root, strings.TrimPrefix(name, systemDebugDir)))
	}
	for _, path := range paths {
		if supplement, err := l.mapELF(path); err == nil {
			if link, own := supplement.supplementLink(); link == "" && cmp.Or(own, supplement.buildID) == id {
				return supplement
			}
		}
	}
	for supplement := range l.withBuildID(id) {
		return supplement
	}
	return nil
}

// supplementLink returns the name and the id of an image's supplement. In DWARF 5's form of the
// link, the supplement itself has the same id and no name.
func (im *image) supplementLink() (name, id string) {
	path, digest, ok := bytes.Cut(im.named(".gnu_debugaltlink"), []byte{0})
	if standard := im.named(".debug_sup"); !ok && len(standard) > 3 {
		// A version, a flag, the name, the length of the id in one byte, and the id.
		path, digest, _ = bytes.Cut(standard[3:], []byte{0})
		digest = within(digest, 1, uint64(len(digest)))
	}
	return string(path), hex.EncodeToString(digest)
}
