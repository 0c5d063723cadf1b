package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// File is an output in the making. Its errors name the destination, never the temporary file.
type File struct {
	file *os.File
	name string
	// target is what the file is renamed to, or empty if it is written directly.
	target   string
	replaces bool
}

// temporaries are the files that are neither committed nor aborted.
var temporaries struct {
	sync.Mutex
	files map[*File]bool
}

// Create starts an output. A new file gets perm less the umask; one that replaces another keeps
// those of its permissions that perm allows.
func Create(path string, perm fs.FileMode) (*File, error) {
	f := &File{name: path}
	if err := f.open(perm); err != nil {
		f.Abort()
		return nil, f.describe("create", err)
	}
	return f, nil
}

func (f *File) open(perm fs.FileMode) error {
	old, err := os.Stat(f.name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	target, isDescriptor, err := followLinks(f.name)
	if err != nil {
		return err
	}
	if isDescriptor || old != nil && !old.Mode().IsRegular() {
		f.file, err = os.OpenFile(f.name, os.O_WRONLY|os.O_APPEND, 0)
		return err
	}
	f.target, f.replaces = target, old != nil
	if !f.replaces {
		return f.openTemporary(perm)
	}
	perm &= old.Mode()
	if err := f.openTemporary(perm); err != nil {
		return err
	}
	_ = f.file.Chmod(perm) // only undoes the umask, and some file systems have no modes
	return nil
}

func (f *File) openTemporary(perm fs.FileMode) (err error) {
	temporaries.Lock()
	defer temporaries.Unlock()
	path := filepath.Join(filepath.Dir(f.target), ".stackmend-"+rand.Text()+".tmp")
	f.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	if temporaries.files == nil {
		temporaries.files = map[*File]bool{}
	}
	temporaries.files[f] = true
	return nil
}

// followLinks returns the file that path leads to, which need not exist, or else reports that it
// leads to an open descriptor, as /dev/stdout does.
func followLinks(path string) (target string, isDescriptor bool, err error) {
	const maxLinks = 40
	for range maxLinks {
		dir, base := filepath.Split(path)
		dir, err = filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", false, err
		}
		if inProc, _ := filepath.Match("/proc/*/fd", dir); inProc || dir == "/dev/fd" {
			return "", true, nil
		}
		target = filepath.Join(dir, base)
		link, notLink := os.Readlink(target)
		if notLink != nil {
			return target, false, nil
		}
		if path = link; !filepath.IsAbs(link) {
			path = dir + string(filepath.Separator) + link // Join would cancel ".." against a link
		}
	}
	return "", false, syscall.ELOOP
}

// Name returns the path that was given to [Create].
func (f *File) Name() string { return f.name }

// Write adds to the output, without buffering.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	return n, f.describe("write", err)
}

// Commit puts the file in its place.
func (f *File) Commit() error { return Commit(f) }

// Commit finishes all files, and only then puts each in its place. If it fails, it aborts them.
func Commit(files ...*File) error {
	for _, f := range files {
		defer f.Abort()
	}
	for _, f := range files {
		if err := f.finish(); err != nil {
			return f.describe("write", err)
		}
	}
	temporaries.Lock()
	defer temporaries.Unlock()
	for _, f := range files {
		if f.target == "" {
			continue
		}
		if err := os.Rename(f.file.Name(), f.target); err != nil {
			return f.describe("replace", err)
		}
		delete(temporaries.files, f)
	}
	return nil
}

func (f *File) finish() error {
	// Waiting for the disk is worth its time only where a crash would cost an earlier result.
	if f.replaces {
		if err := f.file.Sync(); err != nil {
			return err
		}
	}
	return f.file.Close()
}

// Abort discards the output. After a commit it does nothing, so it suits defer.
func (f *File) Abort() {
	temporaries.Lock()
	defer temporaries.Unlock()
	f.discard()
}

// AbortAll discards every unfinished output, for a program that is about to exit on a signal.
func AbortAll() {
	temporaries.Lock()
	defer temporaries.Unlock()
	for f := range temporaries.files {
		f.discard()
	}
}

func (f *File) discard() {
	_ = f.file.Close()
	if temporaries.files[f] {
		_ = os.Remove(f.file.Name())
		delete(temporaries.files, f)
	}
}

func (f *File) describe(op string, err error) error {
	if err == nil {
		return nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return &fs.PathError{Op: op, Path: f.name, Err: err}
}
