//go:build !unix

package jit

import (
	"io/fs"
	"os"
)

// userOf takes every file for the user's own, as there is no temporary directory shared by all.
func userOf(fs.FileInfo) int { return os.Geteuid() }
