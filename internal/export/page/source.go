package page

import (
	"bytes"
	"io"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/internal/regular"
)

const (
	// contextLines stand on each side of a line that has samples, as in web/lines.js.
	contextLines   = 3
	maxSourceBytes = 64 << 20
	// maxLineBytes cuts the lines of minified code.
	maxLineBytes = 240
)

// excerpt is the part of a source file that the page can show.
type excerpt struct {
	File  uint32   `json:"file"`
	Lines []int    `json:"lines"`
	Texts []string `json:"texts"`
	// IsNewer is set if the file was changed after the recording began.
	IsNewer bool `json:"isNewer"`
}

// excerptsOf reads the lines that frames name, and those around them. Files that are not there, or
// are not text, are left out. recorded is a Unix time in nanoseconds, or 0.
func excerptsOf(t *frameTables, sysroot string, recorded int64) []excerpt {
	wanted := map[uint32]map[int]bool{}
	for frame, line := range t.Frames.Line {
		if line == 0 {
			continue
		}
		file := t.Frames.File[frame]
		if wanted[file] == nil {
			wanted[file] = map[int]bool{}
		}
		for distance := -contextLines; distance <= contextLines; distance++ {
			wanted[file][line+distance] = true
		}
	}
	excerpts := []excerpt{}
	for _, file := range slices.Sorted(maps.Keys(wanted)) {
		for _, path := range placesOf(t.Files[file], sysroot) {
			if text, changed, ok := readSource(path); ok {
				e := excerpt{File: file, IsNewer: recorded != 0 && changed > recorded}
				e.Lines, e.Texts = pickLines(text, wanted[file])
				excerpts = append(excerpts, e)
				break
			}
		}
	}
	return excerpts
}

// placesOf returns the paths at which to look for a frame's file, which Dart and Node give as a URL.
func placesOf(name, sysroot string) []string {
	if address, err := url.Parse(name); err == nil && address.Scheme == "file" {
		name = address.Path
	}
	if sysroot == "" {
		return []string{name}
	}
	return []string{filepath.Join(sysroot, name), name}
}

// readSource returns a file's text, and the Unix time in nanoseconds of its last change.
func readSource(path string) (text string, changed int64, ok bool) {
	file, info, err := regular.Open(path)
	if err != nil {
		return "", 0, false
	}
	defer file.Close()
	// The kernel's files, such as a process's environment, claim to be empty, and so stay unread.
	data, err := io.ReadAll(io.LimitReader(file, min(info.Size(), maxSourceBytes)))
	if err != nil || len(data) == 0 || bytes.IndexByte(data, 0) >= 0 {
		return "", 0, false
	}
	return strings.TrimPrefix(string(data), "\uFEFF"), info.ModTime().UnixNano(), true
}

func pickLines(text string, wanted map[int]bool) (numbers []int, lines []string) {
	numbers, lines = []int{}, []string{}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !wanted[number] {
			continue
		}
		line = strings.TrimRight(line, "\r\n")
		if len(line) > maxLineBytes {
			line = strings.ToValidUTF8(line[:maxLineBytes], "") + "…"
		}
		numbers = append(numbers, number)
		lines = append(lines, strings.Clone(line))
	}
	return numbers, lines
}
