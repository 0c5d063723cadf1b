//go:build !linux

package objfile

import (
	"io/fs"
	"os"
)

func identify(_ *os.File, info fs.FileInfo) identity {
	return identity{modified: info.ModTime().UnixNano(), changed: info.ModTime().UnixNano()}
}
