package ingest

import (
	"cmp"
	"iter"
	"sync"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/samples"
)

// Recording is an input after its first pass: its code events are read, its samples are not.
type Recording struct {
	Source samples.Source
	Log    codeindex.Log
	// SeriesLog, if set, has the code of all buffers of the recording's series, its own included.
	SeriesLog *codeindex.Log
	// Joined are the recordings that follow this one in the same file. Closing this one closes them.
	Joined []*Recording
	// Chunks yields the samples in file order. It may be ranged over many times, also at once.
	// Where chunks end depends on the input alone, never on the number of cores.
	Chunks iter.Seq[Chunk]
	// SampleCount is the number of samples, or an estimate of it.
	SampleCount int64
	// HasStackBytes is set if any sample may have a stack copy.
	HasStackBytes bool
	// EndsWithCopy is set if no chain goes on where a stack copy ends, as in perf's DWARF mode.
	EndsWithCopy bool
	// HasJITCode is set if Log already holds what the runtimes' side files announce.
	HasJITCode bool
	// TickTime turns a reading of the processor's counter into a time of the recording, as perf's
	// TIME_CONV record allows. It is nil if the input does not say how.
	TickTime func(ticks uint64) int64
	// Warnings tell the user what was cut off, skipped or guessed. They do not name the input.
	Warnings []string
	// EarlierWarnings are those that a result carries from its own inputs, which they name.
	EarlierWarnings []string
	// CutOff is the one of the Warnings that says where the file ends too early, if it does.
	CutOff string
	// Close frees what the chunks read from. A reader may leave it nil.
	Close func() error
}

// Chunk appends a few thousand samples to an empty batch, on any goroutine. The batch may point
// into the input, and is valid until release, which may be nil, is called.
type Chunk func(*samples.Batch) (release func(), err error)

var batches = sync.Pool{New: func() any { return new(samples.Batch) }}

// Read decodes the chunk, and calls use on the batch unless that fails. The batch is valid until
// free is called. A nil chunk has no samples.
func (c Chunk) Read(use func(*samples.Batch)) (free func(), err error) {
	b := batches.Get().(*samples.Batch)
	var release func()
	fault := mapped.Guard(func() {
		if c != nil {
			release, err = c(b)
		}
		if err == nil {
			use(b)
		}
	})
	return func() {
		if release != nil {
			release()
		}
		b.Reset()
		batches.Put(b)
	}, cmp.Or(fault, err)
}

// Format is one kind of input.
type Format struct {
	Name string
	// Extensions are those of files that are surely meant to be in this format. In a directory, such
	// a file is reported if its content is unknown, where others are passed over.
	Extensions []string
	// NeedsExtension is set if other files can pass for this format, so that in a directory only
	// those with one of its Extensions count.
	NeedsExtension bool
	// IsResult is set for a format of finished stacks, which may have been made from a recording.
	IsResult bool
	// MainFile, if set, names the file through which a whole directory is read as one input.
	MainFile string
	// Recognizes reports whether a file that begins with head is in this format. Head is the
	// first 64 KiB, or all of a shorter file.
	Recognizes func(head []byte) bool
	// Read makes the first pass. Its errors, and its chunks', give the line or offset; the caller
	// adds the file's name.
	Read func(*File, Options) (*Recording, error)
}

// Options are the settings of all readers.
type Options struct {
	// KeepGoing skips damaged records, with a warning. Read then finds all damage itself, so
	// that no chunk fails for it.
	KeepGoing bool
	// Cores is the number of goroutines that a reader may keep busy.
	Cores int
}
