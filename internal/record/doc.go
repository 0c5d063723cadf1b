// Package record samples a program with Linux's perf_event_open, and writes a sample buffer from
// which its stacks can be mended exactly. It stands before the pipeline, and feeds it like any
// other sampler.
//
// Each sample has the kernel's frame-pointer chain, the registers and a copy of the stack. Of the
// last two, only what an unwinder can use is kept (see package pointers). That takes no knowledge of the code,
// so it is cheap and holds for generated code too.
//
// One goroutine empties the kernel's rings (collector_linux.go) and another compresses and writes
// (output_linux.go). At the end, the buffer gets what would be hard to find later: the sampled
// kernel symbols, the runtimes' generated code, and binaries that are not at their paths.
package record
