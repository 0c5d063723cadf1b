//go:build unix

package ingest

import (
	"os"

	"golang.org/x/sys/unix"
)

func mapRange(file *os.File, offset, size int64) (data []byte, release func(), err error) {
	lead := offset % int64(os.Getpagesize())
	pages, err := unix.Mmap(int(file.Fd()), offset-lead, int(lead+size), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, nil, err
	}
	return pages[lead:], func() { _ = unix.Munmap(pages) }, nil
}
