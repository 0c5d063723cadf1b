package objfile

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"hash/crc32"
	"path/filepath"
	"strings"

	"github.com/stackmend/stackmend/internal/codeindex/debuginfod"
)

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
	supplement, _ := l.fetch(id, debuginfod.DebugInfo, name)
	return supplement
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
