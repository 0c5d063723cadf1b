//go:build !unix

package mapped

import "os"

// Range returns a copy of a part of a file.
func Range(file *os.File, offset, size int64) (data []byte, release func(), err error) {
	data = make([]byte, size)
	_, err = file.ReadAt(data, offset)
	return data, func() {}, err
}
