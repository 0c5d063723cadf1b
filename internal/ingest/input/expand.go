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

// Expand replaces each directory among paths by the inputs below it, sorted by name. It passes
// over hidden entries, links to directories, and files that are no input by their content, such
// as binaries, jitdumps and exports. Other paths stay as they are, for [Open] to judge. A file
// that is named twice is listed once.
func Expand(paths []string, formats []ingest.Format) ([]string, error) {
	var inputs []string
	for _, path := range paths {
		if info, err := os.Stat(path); path == StandardInput || err != nil || !info.IsDir() {
			inputs = append(inputs, path)
			continue
		}
		found := inputsBelow(path, formats)
		if len(found) == 0 {
			return nil, fmt.Errorf("%s: the directory holds no recordings", path)
		}
		inputs = append(inputs, found...)
	}
	return withoutRepeats(inputs, formats), nil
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

// inputsBelow lists a directory that cannot be read as an input, which then fails like any other.
func inputsBelow(dir string, formats []ingest.Format) (inputs []string) {
	entries, err := os.ReadDir(dir)
	if _, ok := mainFileOf(dir, formats); ok || err != nil {
		return []string{dir}
	}
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir():
			inputs = append(inputs, inputsBelow(path, formats)...)
		case mayBeInput(path, formats):
			inputs = append(inputs, path)
		}
	}
	return inputs
}

// mayBeInput also holds for a file that cannot be read, and for one of unknown content that is
// named like a recording, so that damage is reported and not passed over.
func mayBeInput(path string, formats []ingest.Format) bool {
	err := recognizeFile(path, formats)
	if _, isOther := errors.AsType[notAnInputError](err); isOther || errors.Is(err, regular.ErrNotRegular) {
		return false
	}
	cause, _ := errors.AsType[*fs.PathError](err)
	return err == nil || cause != nil && cause.Op == "open" || namedLikeRecording(path, formats)
}

func namedLikeRecording(path string, formats []ingest.Format) bool {
	extension := filepath.Ext(decompressedName(path))
	return slices.ContainsFunc(formats, func(f ingest.Format) bool { return slices.Contains(f.Extensions, extension) })
}

// mainFileOf returns the file through which a directory is read, if that is one recording.
func mainFileOf(dir string, formats []ingest.Format) (path string, ok bool) {
	for _, format := range formats {
		path = filepath.Join(dir, format.MainFile)
		if format.MainFile != "" && recognizeFile(path, []ingest.Format{format}) == nil {
			return path, true
		}
	}
	return "", false
}

// recognizeFile returns why a path is no regular file in one of the formats, or nil.
func recognizeFile(path string, formats []ingest.Format) error {
	file, info, err := regular.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	content := unwrap(&ingest.File{ReaderAt: file, Size: info.Size()})
	defer content.close()
	_, err = recognize(content, formats)
	return err
}
