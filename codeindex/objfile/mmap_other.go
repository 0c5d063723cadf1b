//go:build !unix

package objfile

import (
	"io"
	"os"
)

func mmap(file *os.File, size int) ([]byte, error) {
	data := make([]byte, size)
	_, err := io.ReadFull(file, data)
	return data, err
}

func munmap([]byte) {}
