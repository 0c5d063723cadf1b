// Package record samples a program with Linux's perf_event_open, and writes a sample buffer from
// which its stacks can be mended exactly. It stands before the pipeline, and feeds it like any
// other sampler.
//
// Each sample has the kernel's frame-pointer chain, the registers and a copy of the stack. Of all
// three, only pointers are kept (see package pointers). That takes no knowledge of the code, so it is
// cheap and holds for generated code too.
//
//	kernel's rings ─▶ drain ─▶ collector ─▶ parcels ─▶ output ─▶ buffer
//	                              │ ▲
//	                       processes, waits
//
// One goroutine reads the rings' records in the order of time (drain, collector), and follows the
// processes (tasks, processes) and, for wall time, their threads (waits). Another compresses and
// writes (output). At the end (finish), the buffer gets what would be hard to find later: the sampled
// kernel symbols, the runtimes' generated code (generated, codecopy), and binaries.
package record
