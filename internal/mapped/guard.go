// Package mapped reads files through memory, and survives their being cut short meanwhile.
package mapped

import (
	"errors"
	"runtime/debug"
)

// ErrCutShort says that another process has truncated a file.
var ErrCutShort = errors.New("a file was cut short while it was being read")

// Guard calls read, and returns [ErrCutShort] in place of the crash that follows when read touches
// a part of a mapped file that is gone.
func Guard(read func()) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = ErrCutShort
		default:
			panic(cause)
		}
	}()
	read()
	return nil
}
