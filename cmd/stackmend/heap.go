package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// tuneHeap fits the runtime to a run whose heap is mostly tables that live to the end. That is a
// matter for the whole process, so the library leaves it to the commands that read recordings.
func tuneHeap() {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	preferHugePages()
	// The first collection is due at 4 MiB for each 100 percent. Most runs end before 64 MiB.
	// Later ones come sooner than usual: they have few pointers to follow, and fresh pages are slow.
	const atFirst, later = 1600, 50
	debug.SetGCPercent(atFirst)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, later)
}
