//go:build !unix

package input

import (
	"io/fs"
	"path/filepath"
)

// identity is equal for all paths of one file, but for its hard links.
type identity struct{ path string }

func identify(path string, _ fs.FileInfo) identity {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return identity{path}
}
