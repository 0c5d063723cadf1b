//go:build unix

package mapped

import (
	"os"

	"golang.org/x/sys/unix"
)

// Range returns a part of a file. It is read-only, and valid until release is called.
func Range(file *os.File, offset, size int64) (data []byte, release func(), err error) {
	lead := offset % int64(os.Getpagesize())
	pages, err := unix.Mmap(int(file.Fd()), offset-lead, int(lead+size), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return nil, nil, err
	}
	return pages[lead:], func() { _ = unix.Munmap(pages) }, nil
}
