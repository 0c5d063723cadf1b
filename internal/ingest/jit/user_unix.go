//go:build unix

package jit

import (
	"io/fs"
	"syscall"
)

func userOf(file fs.FileInfo) int { return int(file.Sys().(*syscall.Stat_t).Uid) }
