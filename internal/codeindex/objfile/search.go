package objfile

import (
	"cmp"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/internal/codeindex/debuginfod"
)

// Search says where to look for binaries and their symbols, beside the usual places.
type Search struct {
	// DebugDirs hold debug files or unstripped binaries, under any names. One may be such a file.
	DebugDirs []string
	// Sysroot is a copy of the recorded machine's file system.
	Sysroot string
	// Kallsyms is a copy of the recorded machine's /proc/kallsyms, and Vmlinux its kernel.
	Kallsyms, Vmlinux string
	// Servers has what is not on this machine. If it is nil, no network is touched.
	Servers *debuginfod.Client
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
	return append(paths, s.inDebugDirs(path)...)
}

func (s *Search) inDebugDirs(path string) (paths []string) {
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
		case problem.Reason == errNotFound.Reason, why == errMisfit:
			problem = why
		}
	}
	return l.orFetched(ref, best, problem)
}

// binaries yields the candidates for a mapped file, each with what speaks against it.
func (l *Library) binaries(ref *Ref, path string) iter.Seq2[*image, *Problem] {
	return func(yield func(*image, *Problem) bool) {
		try := func(path string, where place) bool {
			im, err := l.mapELF(path)
			if err != nil {
				return yield(nil, unreadable(err, findBinary))
			}
			return yield(im, verify(im, ref, where))
		}
		if l.search.Sysroot != "" && !try(under(l.search.Sysroot, path), inSysroot) {
			return
		}
		if l.search.Sysroot == "" && !try(path, atRecordedPath) {
			return
		}
		for _, copied := range l.search.inDebugDirs(path) {
			if !try(copied, inDebugDir) {
				return
			}
		}
		// With a sysroot, this machine's file counts only if its inode or its build id proves it.
		if l.search.Sysroot != "" && ref.Inode != 0 {
			im, err := l.mapELF(path)
			if err == nil && verify(im, ref, atRecordedPath) == nil && !yield(im, nil) {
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
	for _, id := range spellings(padded) {
		for _, root := range append(s.debugRoots(), perfCache()) {
			entry := filepath.Join(root, ".build-id", id[:2], id[2:])
			paths = append(paths, entry+".debug", entry, filepath.Join(entry, "elf"), filepath.Join(entry, "debug"),
				filepath.Join(entry, "vdso"), filepath.Join(root, id, "debuginfo"), filepath.Join(root, id, "executable"))
		}
	}
	return paths
}

// spellings returns the ids that a recorded one may stand for: MD5's and xxHash's are shorter than
// SHA-1's, to whose length recorders pad them.
func spellings(padded string) []string {
	ids := []string{padded}
	for _, digits := range []int{32, 16} {
		if digits < len(padded) && len(unpadded(padded)) <= digits {
			ids = append(ids, padded[:digits])
		}
	}
	return ids
}

func unpadded(id string) string { return strings.TrimRight(id, "0") }

// scan returns the paths of the ELF files in a directory, by unpadded build id.
func (l *Library) scan(root string, deep bool) map[string][]string {
	return l.scans.Get(scanKey{root, deep}, func() map[string][]string {
		paths, entries := map[string][]string{}, 0
		start, _ := filepath.EvalSymlinks(root)
		_ = filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
			entries++
			switch {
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
