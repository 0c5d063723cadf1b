//go:build unix

package input

import (
	"io/fs"
	"syscall"
)

// identity is equal for all paths of one file.
type identity struct{ device, inode uint64 }

func identify(_ string, info fs.FileInfo) identity {
	stat := info.Sys().(*syscall.Stat_t)
	return identity{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Dev has other types elsewhere
}
