package cli

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// preferHugePages marks the addresses that the heap will grow into. Page faults and address
// translation are else a fifth of a run, more so in a virtual machine.
func preferHugePages() {
	for _, resource := range [...]int{unix.RLIMIT_AS, unix.RLIMIT_DATA} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) != nil || limit.Cur != unix.RLIM_INFINITY {
			return
		}
	}
	_ = unix.Madvise(make([]byte, 512<<20), unix.MADV_HUGEPAGE) // never touched, so it takes no memory
	runtime.GC()
}
