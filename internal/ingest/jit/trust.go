package jit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/stackmend/stackmend/internal/regular"
)

type openFile struct {
	*os.File
	size     int64
	modified time.Time
}

// openRegular refuses devices, which opening may set off, and pipes, on which it would wait.
func openRegular(path string) (openFile, fs.FileInfo, error) {
	file, info, err := regular.Open(path)
	if errors.Is(err, regular.ErrNotRegular) || errors.Is(err, regular.ErrReplaced) {
		err = fmt.Errorf("%s is %w", path, err)
	}
	if err != nil {
		return openFile{}, nil, err
	}
	return openFile{file, info.Size(), info.ModTime()}, info, nil
}

// open opens a file that nobody asked for. Anyone can plant names in a shared directory, so there
// the file, and a link that leads to it, must belong to someone whom the user trusts already.
func (f *finder) open(path string) (openFile, error) {
	link, err := os.Lstat(path)
	if err != nil {
		return openFile{}, err
	}
	file, info, err := openRegular(path)
	if err != nil {
		return openFile{}, err
	}
	if isTrusted := f.trusts(link) && f.trusts(info); !isTrusted && isInSharedDirectory(path) {
		file.Close()
		return openFile{}, fmt.Errorf("%s is not used: it lies in a shared directory and belongs to another user; name it with --jitdump or --perf-map to use it", path)
	}
	return file, nil
}

func (f *finder) trusts(file fs.FileInfo) bool {
	const root = 0
	owner := userOf(file)
	return owner == root || owner == os.Geteuid() || f.input != nil && owner == userOf(f.input)
}

// isInSharedDirectory reports whether everyone may write to a directory on the way to a file.
func isInSharedDirectory(path string) bool {
	const writableByAll = 0o002
	path, err := filepath.Abs(path)
	if err != nil {
		return true
	}
	for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode().Perm()&writableByAll != 0 {
			return true
		}
	}
	return false
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
