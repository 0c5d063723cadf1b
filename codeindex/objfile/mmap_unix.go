//go:build unix

package objfile

import (
	"os"

	"golang.org/x/sys/unix"
)

func mmap(file *os.File, size int) ([]byte, error) {
	return unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, unix.MAP_PRIVATE)
}

func munmap(data []byte) { _ = unix.Munmap(data) } // fails only for what mmap did not return, such as nil
