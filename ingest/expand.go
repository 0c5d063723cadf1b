package ingest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Expand replaces each directory among paths by the inputs below it, sorted by name. It passes
// over hidden entries, links to directories, and files that are no input by their content, such
// as binaries, jitdumps and exports. Other paths stay as they are, for [Open] to judge.
func Expand(paths []string, formats []Format) ([]string, error) {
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
	return inputs, nil
}

// inputsBelow lists a directory that cannot be read as an input, which then fails like any other.
func inputsBelow(dir string, formats []Format) (inputs []string) {
	entries, err := os.ReadDir(dir)
	if _, ok := threadsRecording(dir); ok || err != nil {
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
func mayBeInput(path string, formats []Format) bool {
	info, err := os.Stat(path)
	if err != nil {
		return namedLikeRecording(path)
	}
	if !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	content := unwrap(&File{ReaderAt: file, Size: info.Size()})
	defer content.close()
	_, err = recognize(content, formats)
	_, isOther := errors.AsType[notAnInputError](err)
	return err == nil || !isOther && namedLikeRecording(path)
}

func namedLikeRecording(path string) bool {
	switch filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(path, ".gz"), ".zst")) {
	case ".data", ".perf", ".buffer", ".jsonl":
		return true
	}
	return false
}

// threadsRecording returns the main file of a directory that `perf record --threads` wrote.
func threadsRecording(dir string) (data string, ok bool) {
	data = filepath.Join(dir, "data")
	if info, err := os.Stat(data); err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	file, err := os.Open(data)
	if err != nil {
		return "", false
	}
	defer file.Close()
	var magic [8]byte
	n, _ := file.Read(magic[:])
	return data, hasPrefix(magic[:n], "PERFILE2", "2ELIFREP")
}
