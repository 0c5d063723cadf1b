package perfetto

import "github.com/stackmend/stackmend/codeindex"

// Trace is what a trace says of its samples.
type Trace struct {
	// Samples has each once, however often it was written.
	Samples []Sample
	Threads []codeindex.ThreadName
	// Symbols names the pcs that frames leave unnamed: inlined functions first, innermost first.
	Symbols map[Location][]string
	// IsMonotonic is set if the samples' times are those of CLOCK_MONOTONIC.
	IsMonotonic bool
	// IsCompressed is set if there are compressed packets, which are not looked into.
	IsCompressed bool
	// Warnings tell what was cut off or left out.
	Warnings []string
	// CutOff is the one that says where the trace ends too early, if it does.
	CutOff string
}

// Sample is a PerfSample, with its packet's time in nanoseconds.
type Sample struct {
	Time, PID, TID int64
	// Stack is shared by the samples that have it.
	Stack *Stack
}

// Stack is a Callstack. Its frames are shared too.
type Stack struct{ Frames []*Frame }

// Frame has a function's name, or a pc, or both.
type Frame struct {
	Function string
	// PC counts from the start of the mapping.
	PC uint64
	// Mapping is zero if the frame lies in none.
	Mapping Mapping
}

// Mapping is the code of one file in memory.
type Mapping struct {
	Module
	Start, End uint64
}

// Module identifies a file. Its build id is any text.
type Module struct{ Path, BuildID string }

// Location is a frame's pc in its module.
type Location struct {
	Module
	PC uint64
}
