package objfile

import (
	"debug/elf"
	"iter"
	"path/filepath"
	"strings"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/debuginfo"
	"github.com/stackmend/stackmend/internal/memo"
)

// splitFiles looks for the .dwp and .dwo files of a binary, whose skeleton units are in debugFile.
func (l *Library) splitFiles(binary, debugFile *image) debuginfo.SplitFiles {
	var sections memo.Once[*elf.Section, debuginfo.Section] // all units share a package's
	return func(name, directory string) iter.Seq[debuginfo.Sections] {
		return func(yield func(debuginfo.Sections) bool) {
			for _, path := range l.search.splitPaths(binary.path, debugFile.path, name, directory) {
				im, err := l.mapELF(path)
				if err != nil {
					continue
				}
				// GCC puts each type unit into a section of its own, under the same name.
				for _, info := range im.Sections {
					section := func(name string) debuginfo.Section {
						s := im.Section(name)
						if name == info.Name {
							s = info
						}
						return sections.Get(s, func() debuginfo.Section { return im.uncompressed(s) })
					}
					if info.Name == ".debug_info.dwo" && !yield(section) {
						return
					}
				}
			}
		}
	}
}

// splitPaths returns where a unit's entries may be: first the packages, then its own file.
func (s *Search) splitPaths(binary, debugFile, name, directory string) (paths []string) {
	for _, path := range []string{binary, debugFile, strings.TrimSuffix(debugFile, ".debug")} {
		if path != "" {
			paths = append(paths, path+".dwp")
			paths = append(paths, s.copies(path+".dwp")...)
		}
	}
	written := name
	if !filepath.IsAbs(name) {
		written = filepath.Join(directory, name)
	}
	paths = append(paths, s.copies(written)...)
	paths = append(paths, written)
	// The build's directory may have moved, with the binary in it or to a debug directory.
	for _, dir := range append([]string{filepath.Dir(binary), filepath.Dir(debugFile)}, s.DebugDirs...) {
		paths = append(paths, filepath.Join(dir, name), filepath.Join(dir, filepath.Base(name)))
	}
	return append(paths, s.DebugDirs...) // one may be the file itself
}
