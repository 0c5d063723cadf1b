package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// tuneHeap fits the runtime to a run whose heap is mostly tables that live to the end. That is a
// matter for the whole process, so the library leaves it to the commands that read recordings.
func tuneHeap() {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(-1)
	preferHugePages()
	const firstCollection = 48 << 20
	debug.SetGCPercent(100 * firstCollection / (4 << 20)) // it is due at 4 MiB for each 100 percent
	paceAfterCollection()
}

// paceAfterCollection lets a small heap triple before the next collection, which would find little to
// free. A large one grows by less, and by the more the more pointers a collection must follow.
func paceAfterCollection() {
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
		metrics.Read(heap)
		live, headroom := heap[0].Value.Uint64(), max(96<<20, 2*heap[1].Value.Uint64())
		debug.SetGCPercent(int(min(max(100*headroom/live, 40), 200)))
		paceAfterCollection()
	}, struct{}{})
}
