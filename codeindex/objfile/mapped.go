package objfile

import (
	"errors"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"
)

var (
	errNotRegular = errors.New("not a regular file")
	errNotELF     = errors.New("not an ELF file")
	errCutShort   = errors.New("a binary was cut short while it was being read")
)

// Guard calls read, and returns an error in place of the crash that follows when read touches a
// part of a mapped file that another process has since cut off.
func Guard(read func()) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = errCutShort
		default:
			panic(cause)
		}
	}()
	read()
	return nil
}

// guarded returns the result of read, or the zero value if its file has been cut short.
func guarded[T any](read func() T) (result T) {
	_ = Guard(func() { result = read() })
	return result
}

// openRegular opens a path that an input named. It looks first, because merely opening a device
// can have effects, and again afterwards, because the path may have changed in between.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, nil, errNotRegular
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	if info, err = file.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, nil, errNotRegular
	}
	return file, info, nil
}

// mapped is an ELF file in memory.
type mapped struct {
	*image
	path string
	info fs.FileInfo
}

func mapELF(path string) (*mapped, error) {
	file, info, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Size() == 0 {
		return nil, errNotELF
	}
	data, err := mmap(file, int(info.Size()))
	if err != nil {
		return nil, err
	}
	m := &mapped{path: path, info: info}
	if fault := Guard(func() { m.image, err = parseImage(data) }); fault != nil || err != nil {
		munmap(data)
		return nil, errors.Join(fault, err)
	}
	return m, nil
}

// ReadBuildID returns the GNU build id of an ELF file in lower-case hex, or "" if it has none.
func ReadBuildID(path string) (string, error) {
	m, err := mapELF(path)
	if err != nil {
		return "", err
	}
	munmap(m.data)
	return m.buildID, nil
}
