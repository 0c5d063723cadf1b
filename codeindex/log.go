package codeindex

import (
	"math"

	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// Log is all that an input says of its code and processes. The order of its entries does not
// matter, except that of two mappings or names with the same time the later entry counts.
type Log struct {
	Code []Code
	// Moves are what happened to code after it was compiled, if its own Life does not tell.
	Moves    []Move
	Mappings []Mapping
	Forks    []Fork
	Names    []ThreadName
	// Files holds what the input itself carries of the files that it maps.
	Files []EmbeddedFile
	// Frames are those that the input gives by name. An address of kind [samples.Named] indexes them.
	Frames []samples.Frame
	// Host describes the machine that was recorded.
	Host Host

	// shared is set by [Log.Share].
	shared *memo.Lazy[history]
}

// Span is a stretch of time from From up to, not including, Until.
type Span struct{ From, Until int64 }

// Always is the span with both ends open. To an [Index], the zero Span is empty.
var Always = Span{math.MinInt64, math.MaxInt64}

// Contains reports whether time lies in the span.
func (s Span) Contains(time int64) bool {
	return s.From <= time && (time < s.Until || s.Until == math.MaxInt64)
}

// intersect returns the time that two spans have in common.
func (s Span) intersect(other Span) Span {
	return Span{max(s.From, other.From), min(s.Until, other.Until)}
}

// EveryProcess is the PID of code and mappings that all processes share.
const EveryProcess int64 = -1

// Code is a code object that was announced by name: generated code, a BPF program, a VM's stub.
// Later code that overlaps it ends its life. Where objects of different names overlap and begin at
// the same time, as in a perf map, the overlap is named as ambiguous.
type Code struct {
	// Name is the function's name to show. SystemName is the runtime's, if that differs.
	Name, SystemName string
	Start, Size      uint64
	PID              int64
	Kind             CodeKind
	// Life runs from when the code was compiled to when it was freed. In a VM's AddCode, zero leaves that
	// end open. The default chain shows a frame in code that was not live as [collected].
	Life Span
	// File and Line say where the function begins, and Tier which compiler made the code.
	File string
	Line int
	Tier string
	// Bytes is the machine code from Start on, or empty.
	Bytes []byte
	// EHFrame is unwind information in the form of an .eh_frame section, or empty. Its addresses
	// count from the section's own, which is Start+EHFrameOffset. Code objects may share the bytes.
	EHFrame       []byte
	EHFrameOffset uint64
	// Lines is sorted by offset. Each entry holds up to the next.
	Lines []CodeLine
	// Inlines is sorted by offset, and outer ones come first.
	Inlines []Inline
}

// Move takes the code that begins at Start to another address at Time, or frees it.
type Move struct {
	Time      int64
	PID       int64
	Start, To uint64
	Free      bool
}

// CodeLine gives the source position of a code object's bytes from Offset on.
type CodeLine struct {
	Offset uint32
	Line   int32
	// File is empty if it is the code object's own.
	File string
}

// CodeKind says which rules apply to a code object.
type CodeKind uint8

// The kinds of code.
const (
	VM CodeKind = iota
	Native
	Kernel
	// Trampoline is code whose first byte is planted on stacks as a return address.
	Trampoline
)

// Mapping is a range of addresses that maps a file or anonymous memory. A later mapping replaces
// only the part that it overlaps.
type Mapping struct {
	// Path is as the kernel gave it, such as "//anon" or "/bin/x (deleted)".
	Path        string
	Start, Size uint64
	// Offset is the file offset of Start. For the kernel's image, whose path is
	// "[kernel.kallsyms]" and a symbol's name, it is that symbol's address at run time.
	Offset uint64
	PID    int64
	// Life runs from mapped_at to unmapped_at.
	Life Span
	// BuildID is in lower-case hex, or empty. A recorder may have padded it with zeros.
	BuildID string
	// Device (major<<32 | minor), Inode and Generation identify the file, or are zero.
	Device, Inode, Generation uint64
	// Kernel marks a mapping that holds kernel addresses only.
	Kernel bool
	// Snapshot marks the machine code of a Dart AOT snapshot, as the VM's own profiler reports it:
	// with no build id, and with offsets that count from Start and not from the start of the file.
	Snapshot bool
}

// Fork begins a thread or an address space at Time.
//
//   - A thread, if PID equals ParentPID and Exec is not set.
//   - A process with a copy of its parent's code, if PID differs from ParentPID.
//   - An empty address space, if Exec is set.
//
// A new thread has the name of ParentTID until it gets one of its own.
type Fork struct {
	Time                 int64
	PID, TID             int64
	ParentPID, ParentTID int64
	Exec                 bool
}

// ThreadName names a thread from Time on. A process has the name of the thread whose TID is its
// PID.
type ThreadName struct {
	Time     int64
	PID, TID int64
	Name     string
}

// EmbeddedFile stands in for the file of all mappings with the same Path and, if it has one, the
// same BuildID. Containers have different files under one path.
type EmbeddedFile struct {
	Path, BuildID string
	// Image is the whole ELF file, as for the vDSO, or empty.
	Image []byte
	// DebugImage is its separate debug file, and SupplementImage the dwz supplement of that.
	DebugImage, SupplementImage []byte
	// Symbols are at file offsets, or at run-time addresses for a kernel mapping.
	Symbols []EmbeddedSymbol
}

// EmbeddedSymbol is a function under its linker's name.
type EmbeddedSymbol = struct {
	Name        string
	Start, Size uint64
}

// Host holds the facts that tell whether this machine's files are the recorded ones. Each may be
// unknown, and is then zero.
type Host struct {
	Name, KernelRelease string
	// RecordedAt is a Unix time in nanoseconds by which the recording had ended.
	RecordedAt int64
	// LastTime is the time of the last sample, on the samples' clock.
	LastTime int64
}
