package input

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/regular"
)

// Found is what some paths stand for.
type Found struct {
	Paths []string
	// Warnings name the files in directories that may hold samples and are not among Paths.
	Warnings []string
}

// Expand replaces each directory among paths by the inputs below it, sorted by name. It passes
// over hidden entries, links to directories, and files that are no input by their content, such
// as binaries and jitdumps. Other paths stay as they are, for [Open] to judge. A file that is named
// twice is listed once.
//
// A result may be made of any recording or other result beside it, and must not count again. So a
// directory stands for its recordings or, if it has none, for its results in the first of the
// formats that it has.
func Expand(paths []string, formats []ingest.Format) (found Found, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); path == StandardInput || err != nil || !info.IsDir() {
			found.Paths = append(found.Paths, path)
			continue
		}
		l := listing{formats: formats, results: map[string][]string{}}
		l.addDirectory(path)
		inputs := l.choose()
		if len(inputs) == 0 && len(l.warnings) > 0 {
			return Found{}, fmt.Errorf("%s: the directory holds no recordings or profiles; %s", path, l.warnings[0])
		} else if len(inputs) == 0 {
			return Found{}, fmt.Errorf("%s: the directory holds no recordings or profiles", path)
		}
		found.Paths, found.Warnings = append(found.Paths, inputs...), append(found.Warnings, l.warnings...)
	}
	found.Paths = withoutRepeats(found.Paths, formats)
	return found, nil
}

// listing is what lies below one directory.
type listing struct {
	formats    []ingest.Format
	recordings []string
	// results are by the name of their format.
	results  map[string][]string
	warnings []string
}

// addDirectory lists a directory that cannot be read as an input, which then fails like any other.
func (l *listing) addDirectory(dir string) {
	entries, err := os.ReadDir(dir)
	if _, ok := mainFileOf(dir, l.formats); ok || err != nil {
		l.recordings = append(l.recordings, dir)
		return
	}
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir():
			l.addDirectory(path)
		default:
			l.addFile(path)
		}
	}
}

// addFile also lists a file that cannot be read, and one of unknown content that is named like an
// input, so that damage is reported and not passed over.
func (l *listing) addFile(path string) {
	format, err := recognizeFile(path, l.formats)
	namedFormat, isNamed := formatNamedBy(path, l.formats)
	other, isOther := errors.AsType[*notAnInputError](err)
	cause, _ := errors.AsType[*fs.PathError](err)
	switch {
	case isOther && other.mayHoldSamples:
		l.warnings = append(l.warnings, fmt.Sprintf("%s is passed over: %v", path, other))
	case isOther, errors.Is(err, regular.ErrNotRegular):
	case err == nil && format.NeedsExtension && namedFormat.Name != format.Name:
	case err == nil:
		l.add(path, format)
	case isNamed:
		l.add(path, namedFormat)
	case cause != nil && cause.Op == "open":
		l.recordings = append(l.recordings, path)
	}
}

func (l *listing) add(path string, format ingest.Format) {
	if format.IsResult {
		l.results[format.Name] = append(l.results[format.Name], path)
	} else {
		l.recordings = append(l.recordings, path)
	}
}

// choose returns the inputs. It warns of results in other formats, unless their names show them to
// be twins of those that it takes.
func (l *listing) choose() (inputs []string) {
	if len(l.recordings) > 0 {
		return l.recordings
	}
	var chosen string
	taken := map[string]bool{}
	for _, format := range l.formats {
		paths := l.results[format.Name]
		if len(inputs) == 0 {
			inputs, chosen = paths, format.Name
			for _, path := range paths {
				taken[stem(path)] = true
			}
			continue
		}
		if paths := slices.DeleteFunc(paths, func(path string) bool { return taken[stem(path)] }); len(paths) > 0 {
			l.warnings = append(l.warnings, fmt.Sprintf("a directory's results count in one format only, here %s; name %s and its like (%d in all) to read them too",
				chosen, paths[0], len(paths)))
		}
	}
	return inputs
}

// stem takes the extensions of a format and of a compressor off a path.
func stem(path string) string {
	path = decompressedName(path)
	return strings.TrimSuffix(path, filepath.Ext(path))
}

// formatNamedBy returns the format that a file's extension stands for.
func formatNamedBy(path string, formats []ingest.Format) (ingest.Format, bool) {
	for _, format := range formats {
		if slices.Contains(format.Extensions, filepath.Ext(decompressedName(path))) {
			return format, true
		}
	}
	return ingest.Format{}, false
}

// withoutRepeats keeps the first path of each file, which nested directories and links repeat.
func withoutRepeats(paths []string, formats []ingest.Format) []string {
	seenPaths, seenFiles := map[string]bool{}, map[identity]bool{}
	return slices.DeleteFunc(paths, func(path string) bool {
		if seenPaths[path] {
			return true
		}
		seenPaths[path] = true
		if main, ok := mainFileOf(path, formats); ok {
			path = main
		}
		info, err := os.Stat(path)
		if err != nil || path == StandardInput {
			return false
		}
		file := identify(path, info)
		isRepeat := seenFiles[file]
		seenFiles[file] = true
		return isRepeat
	})
}

// mainFileOf returns the file through which a directory is read, if that is one recording.
func mainFileOf(dir string, formats []ingest.Format) (path string, ok bool) {
	for _, format := range formats {
		if format.MainFile == "" {
			continue
		}
		path = filepath.Join(dir, format.MainFile)
		if _, err := recognizeFile(path, []ingest.Format{format}); err == nil {
			return path, true
		}
	}
	return "", false
}
