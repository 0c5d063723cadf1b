package ingest

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/stackmend/stackmend/internal/mapped"
)

// File is an input's bytes: decompressed, and spooled if they came from a pipe. It stays open
// until its recording is closed.
type File struct {
	io.ReaderAt
	Size int64
	// Path is where the input lies, so that files beside it can be found. It is empty for a stream.
	Path string
}

// inMemory is a file's whole content, which views share.
type inMemory struct {
	*bytes.Reader
	data []byte
}

// viewer is a source of bytes that gives views itself.
type viewer interface {
	View(offset, size int64) (data []byte, release func(), err error)
}

// NewFile returns a file that holds data.
func NewFile(data []byte) *File {
	return &File{ReaderAt: inMemory{bytes.NewReader(data), data}, Size: int64(len(data))}
}

// leastMapped is the size below which copying a range is cheaper than mapping it.
const leastMapped = 32 << 10

// View returns size bytes from offset on, without a copy where the system allows. They are
// read-only, and count as the process's memory until release is called, which ends their life.
func (f *File) View(offset, size int64) (data []byte, release func(), err error) {
	if offset < 0 || size < 0 || size > f.Size-offset {
		return nil, nil, fmt.Errorf("offset %#x: %d bytes reach past the end of the file", offset, size)
	}
	switch source := f.ReaderAt.(type) {
	case inMemory:
		return source.data[offset : offset+size : offset+size], func() {}, nil
	case viewer:
		return source.View(offset, size)
	case *os.File:
		if size >= leastMapped {
			if data, release, err := mapped.Range(source, offset, size); err == nil {
				return data, release, nil
			}
		}
	}
	data = make([]byte, size)
	if n, err := f.ReadAt(data, offset); n < len(data) {
		return nil, nil, fmt.Errorf("offset %#x: %w", offset, err)
	}
	return data, func() {}, nil
}
