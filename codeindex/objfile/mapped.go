package objfile

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"runtime/debug"
	"sync"

	"github.com/stackmend/stackmend/internal/regular"
)

var (
	errNotELF   = errors.New("not an ELF file")
	errCutShort = errors.New("a binary was cut short while it was being read")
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

// once is [sync.OnceValue] for what is read from a mapped file.
func once[T any](read func() T) func() T {
	return sync.OnceValue(func() T { return guarded(read) })
}

// readRegular reads a whole file, such as one in /proc that cannot be mapped.
func readRegular(path string) ([]byte, error) {
	file, info, err := regular.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text := bytes.NewBuffer(make([]byte, 0, min(info.Size(), maxReadSize)+bytes.MinRead))
	_, err = text.ReadFrom(io.LimitReader(file, maxReadSize))
	return text.Bytes(), err
}

// maxReadSize bounds what is read or unpacked in one piece: lists of symbols.
const maxReadSize = 256 << 20

// mapRegular maps a file, which gives no bytes if it is empty or lies in /proc.
func mapRegular(path string) ([]byte, identity, error) {
	file, info, err := regular.Open(path)
	if err != nil {
		return nil, identity{}, err
	}
	defer file.Close()
	if info.Size() == 0 {
		return nil, identity{}, nil
	}
	data, err := mmap(file, int(info.Size()))
	return data, identify(file, info), err
}

func mapELF(path string) (im *image, err error) {
	data, id, err := mapRegular(path)
	if err != nil {
		return nil, err
	}
	if fault := Guard(func() { im, err = parseImage(data) }); fault != nil || err != nil {
		munmap(data)
		return nil, cmp.Or(fault, err)
	}
	im.path, im.identity = path, id
	if im.snapshot != nil {
		im.snapshot.path = path
	}
	return im, nil
}

// ReadBuildID returns the GNU build id of an ELF file in lower-case hex, or "" if it has none.
func ReadBuildID(path string) (string, error) {
	im, err := mapELF(path)
	if err != nil {
		return "", err
	}
	munmap(im.data)
	return im.buildID, nil
}
