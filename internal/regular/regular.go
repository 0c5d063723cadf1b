// Package regular opens the paths that inputs name, which may lead to anything.
package regular

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// The reasons for which [Open] refuses a path. Each reads on from "the path is".
var (
	ErrNotRegular = errors.New("not a regular file")
	ErrReplaced   = errors.New("a file that was replaced while it was being opened")
)

// Open opens a regular file for reading, and never waits. It looks first, because merely opening
// a device can have effects, and again afterwards, because the path may have changed in between.
func Open(path string) (*os.File, fs.FileInfo, error) {
	seen, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	if !seen.Mode().IsRegular() {
		return nil, nil, ErrNotRegular
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	opened, err := file.Stat()
	if err != nil || !opened.Mode().IsRegular() || !os.SameFile(seen, opened) {
		_ = file.Close()
		return nil, nil, ErrReplaced
	}
	return file, opened, nil
}
