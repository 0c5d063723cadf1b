package objfile

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"sync"

	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/internal/regular"
)

var errNotELF = errors.New("not an ELF file")

// guarded returns the result of read, or the zero value if its file has been cut short.
func guarded[T any](read func() T) (result T) {
	_ = mapped.Guard(func() { result = read() })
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
	size := info.Size()
	if path == runningKallsyms {
		size = 12 << 20 // as is usual: /proc gives no size, and memory is free until it is written
	}
	text := bytes.NewBuffer(make([]byte, 0, min(size, maxReadSize)+bytes.MinRead))
	_, err = text.ReadFrom(io.LimitReader(file, maxReadSize))
	return text.Bytes(), err
}

// maxReadSize bounds what is read or unpacked in one piece: lists of symbols.
const maxReadSize = 256 << 20

// mappedFile is a whole file, whose data is valid until release is called.
type mappedFile struct {
	data     []byte
	identity identity
	release  func()
}

// mapRegular maps a file, which gives no bytes if it is empty or lies in /proc.
func mapRegular(path string) (m mappedFile, err error) {
	file, info, err := regular.Open(path)
	if err != nil {
		return m, err
	}
	defer file.Close()
	if info.Size() == 0 {
		return mappedFile{release: func() {}}, nil
	}
	m.identity = identify(file, info)
	m.data, m.release, err = mapped.Range(file, 0, info.Size())
	return m, err
}

func mapELF(path string) (im *image, release func(), err error) {
	file, err := mapFileOrMember(path)
	if err != nil {
		return nil, nil, err
	}
	if fault := mapped.Guard(func() { im, err = parseImage(file.data) }); fault != nil || err != nil {
		file.release()
		return nil, nil, cmp.Or(fault, err)
	}
	im.path, im.identity = path, file.identity
	if im.snapshot != nil {
		im.snapshot.path = path
	}
	return im, file.release, nil
}

// ReadBuildID returns the GNU build id of an ELF file in lower-case hex, or "" if it has none.
func ReadBuildID(path string) (string, error) {
	im, release, err := mapELF(path)
	if err != nil {
		return "", err
	}
	release()
	return im.buildID, nil
}
