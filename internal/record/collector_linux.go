package record

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/codeindex/pointers"
	"github.com/stackmend/stackmend/internal/ingest/jit"
	"github.com/stackmend/stackmend/samples"
)

const (
	// pollInterval is the longest that a record lies in a ring, and sendInterval in a parcel.
	// Together they bound what a kill -9 loses.
	pollInterval = 200 * time.Millisecond
	sendInterval = 500 * time.Millisecond
	// restInterval keeps a program that maps code all the time from waking the recorder as often.
	restInterval = time.Millisecond
)

// collector moves records from the kernel's rings to the output.
type collector struct {
	events     *events
	filter     pointers.Filter
	code       pointers.Code
	seen       map[uint64]bool
	binaries   *binaries
	containers containers
	output     *output
	parcel     *parcel
	sentAt     time.Time

	source samples.Source
	// history is all that the processes have mapped and started, and kernel what they share.
	history codeindex.Log
	kernel  []codeindex.Mapping
	result  Result
}

func newCollector(e *events, w io.Writer, o *Options) *collector {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every kernel has this clock
	source := samples.Source{
		Arch: nativeArch(), Events: []samples.Event{{Name: "cpu-clock", Unit: "nanoseconds", Period: o.period()}},
		Clock: samples.Monotonic, WallOffset: new(time.Now().UnixNano() - now.Nano()), KernelWalked: true,
	}
	c := &collector{
		events: e, filter: pointers.Filter{Arch: source.Arch, Shorten: true}, seen: map[uint64]bool{}, binaries: newBinaries(), containers: containers{},
		output: newOutput(w, source), source: source,
	}
	c.parcel = c.output.newParcel()

	c.history.Host.Name, _ = os.Hostname()
	c.history.Host.KernelRelease = readLine("/proc/sys/kernel/osrelease")
	if !e.samplesKernel() {
		c.warn("recorded user space only; to sample the kernel too, set kernel.perf_event_paranoid to 1 or run as root")
	} else if c.kernel = kernelMappings(); c.kernel == nil {
		c.warn("the kernel hides its symbols; to name its frames, set kernel.kptr_restrict to 0 or run as root")
	}
	c.parcel.log = codeindex.Log{Host: c.history.Host, Mappings: slices.Clone(c.kernel)}
	if vdso := c.binaries.vdso; vdso != nil {
		c.parcel.log.Files = []codeindex.EmbeddedFile{{Path: vdsoPath, BuildID: c.binaries.vdsoBuildID, Image: vdso}}
	}
	return c
}

func (c *collector) warn(format string, args ...any) {
	c.result.Warnings = append(c.result.Warnings, fmt.Sprintf(format, args...))
}

// collect records until ctx is done, the threads are gone or the output fails.
func (c *collector) collect(ctx context.Context) error {
	defer c.events.close()
	for alive := true; alive; {
		if alive = c.events.wait(pollInterval) && ctx.Err() == nil && !c.output.failed.Load(); !alive {
			c.events.control(unix.PERF_EVENT_IOC_DISABLE)
		}
		mappings := len(c.history.Mappings)
		if err := c.drain(); err != nil {
			return fmt.Errorf("reading from the kernel: %w", err)
		}
		if !alive || time.Since(c.sentAt) >= sendInterval {
			c.source.LostSamples, c.source.LostRecords = c.events.clock.lost(), c.events.tasks.lost()
			c.send()
		}
		if len(c.history.Mappings) > mappings {
			time.Sleep(restInterval)
		}
	}
	return nil
}

// drain reads the samples that are in the rings now, after all the mappings that came before them.
func (c *collector) drain() error {
	clock, tasks := &c.events.clock, &c.events.tasks
	heads := make([]uint64, len(clock.rings))
	for i, r := range clock.rings {
		heads[i] = r.head()
	}
	for _, r := range tasks.rings {
		err := r.drain(r.head(), func(record []byte) error {
			_, err := tasks.decoder.Decode(record)
			return err
		})
		if err != nil {
			return err
		}
	}
	c.note(tasks.decoder.TakeLog())
	for i, r := range clock.rings {
		if err := r.drain(heads[i], c.readSample); err != nil {
			return err
		}
	}
	return nil
}

// note takes in what the processes have done.
func (c *collector) note(news codeindex.Log) {
	for i := range news.Mappings {
		c.binaries.hold(&news.Mappings[i])
		c.containers.hold(&news.Mappings[i])
		c.code.Add(news.Mappings[i].Start, news.Mappings[i].Size)
	}
	for _, log := range [...]*codeindex.Log{&c.parcel.log, &c.history} {
		log.Mappings = append(log.Mappings, news.Mappings...)
		log.Forks = append(log.Forks, news.Forks...)
		log.Names = append(log.Names, news.Names...)
	}
}

func (c *collector) readSample(record []byte) error {
	sample, err := c.events.clock.decoder.Decode(record)
	if sample == nil {
		return err
	}
	p := c.parcel
	p.stacks = c.filter.Apply(sample, &c.code, p.stacks)
	for _, address := range c.filter.Kept {
		c.seen[address] = true
	}
	for _, address := range sample.Chain {
		if address.Mode == samples.Kernel {
			c.seen[address.Raw] = true
		}
	}
	p.batch.Append(sample)
	if c.result.Samples++; len(p.stacks) >= parcelBytes {
		c.send()
	}
	return nil
}

func (c *collector) send() {
	c.parcel.source = c.source
	c.output.parcels <- c.parcel
	c.parcel, c.sentAt = c.output.newParcel(), time.Now()
}

// finish adds what lets the buffer stand alone, and ends it.
func (c *collector) finish(options jit.Options) (*Result, error) {
	defer c.binaries.close()
	defer c.containers.close()
	seen := addresses(slices.Sorted(maps.Keys(c.seen)))
	c.history.Host.RecordedAt = time.Now().UnixNano()
	c.parcel.log.Host = c.history.Host
	c.parcel.log.Files = append(c.parcel.log.Files, kernelFiles(c.kernel, seen)...)
	for file, err := range c.binaries.unreachable(c.history.Mappings, seen) {
		if err != nil {
			c.warn("%s is not at its path here, and cannot go into the buffer: %v", file.Path, err)
			continue
		}
		c.parcel.log.Files = append(c.parcel.log.Files, file)
		c.send()
	}
	c.parcel.log.Code = c.generatedCode(options, seen)
	c.parcel.hasJITCode = len(c.parcel.log.Code) > 0
	c.send()
	c.result.LostSamples, c.result.LostRecords = c.source.LostSamples, c.source.LostRecords
	return &c.result, c.output.close()
}

// generatedCode returns what the runtimes have announced. Code that no sample touches only ends
// the life of the code before it, so it needs neither its bytes nor its lines.
func (c *collector) generatedCode(options jit.Options, seen addresses) []codeindex.Code {
	rec := &ingest.Recording{Source: c.source, Log: c.history, Chunks: func(func(ingest.Chunk) bool) {}}
	options.Locate = c.containers.locate
	options.KeepGoing = true // the samples are worth having, whatever a runtime wrote
	if err := jit.Attach(context.Background(), rec, "", options); err != nil {
		c.warn("%v", err)
	}
	c.result.Warnings = append(c.result.Warnings, rec.Warnings...)
	for i := range rec.Log.Code {
		if code := &rec.Log.Code[i]; !seen.touch(code.Start, code.Size) {
			code.Bytes, code.Lines = nil, nil
		}
	}
	return rec.Log.Code
}
