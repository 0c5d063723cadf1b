package objfile

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// getVersion is FS_IOC_GETVERSION. Its number tells a new file from an old one with the same inode.
const getVersion = 0x80087601

func identify(file *os.File, info fs.FileInfo) identity {
	id := identity{modified: info.ModTime().UnixNano()}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		id.device = uint64(unix.Major(stat.Dev))<<32 | uint64(unix.Minor(stat.Dev))
		id.inode, id.changed = stat.Ino, stat.Ctim.Nano()
		id.hasOtherNames = stat.Nlink > 1
	}
	if generation, err := unix.IoctlGetInt(int(file.Fd()), getVersion); err == nil {
		id.generation = uint64(uint32(generation))
	}
	return id
}
