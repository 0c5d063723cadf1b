package samples

// Source describes one input: what all of its samples have in common.
type Source struct {
	// Name is the input as the user named it.
	Name string
	// Host is the name of the machine that was recorded, or empty.
	Host string
	// Series is set on a sample buffer that shares its code with the others of the same series.
	Series string
	// Arch is empty if the input does not say.
	Arch Arch
	// Events are what was sampled; [Sample.Event] indexes them. No two have the same name.
	Events []Event
	// Clock names the clock of the times, such as [Monotonic]. It is empty if unknown.
	Clock string
	// WallOffset, if known, is what turns a time into Unix nanoseconds when added to it.
	WallOffset *int64
	// FirstTime is the time of the earliest sample, even of one that the chain dropped. A writer may
	// read it once the input's last batch is committed. It is nil if there was no sample.
	FirstTime *int64
	// KernelWalked is set if the chains come from perf events, whose walk stops wherever the frame
	// pointers do. A VM that walks its own stacks knows where they end, and is taken at its word.
	KernelWalked bool
	// Finished is set if the stacks are a profiler's result, such as a pprof profile. Its frames are
	// all [Named]. Repairs leave them alone, and take their links and ends as they are.
	Finished bool
	// Duration is how many nanoseconds a result without times covers, or 0.
	Duration int64
	// LostSamples and LostRecords count what the recorder had to drop. A lost record may have
	// been a sample or a mapping.
	LostSamples, LostRecords int64
}

// Monotonic is the name of CLOCK_MONOTONIC in [Source.Clock].
const Monotonic = "monotonic"

// FileOrder is the clock of a recording without times, where a record's offset stands in.
const FileOrder = "file-order"

// Arch is a processor architecture. Others than the two below are read, but not repaired.
type Arch string

// The architectures whose frames stackmend understands.
const (
	AMD64 Arch = "x86_64"
	ARM64 Arch = "arm64"
)

// Event is a thing that was sampled. Weights of different events are never added together.
type Event struct {
	// Name is the input's own name for the event, such as "cpu-clock" or "cycles".
	Name string
	// Unit is the unit of weights: "nanoseconds" for the clock events, else mostly "count".
	Unit string
	// Period is the nominal weight of a sample, or 0 if there is none.
	Period int64
}

// Names are what a sample's process and thread were called at its time. Either may be empty.
type Names struct {
	Process, Thread string
}
