package record

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/pointers"
	"github.com/stackmend/stackmend/internal/ingest/wall"
	"github.com/stackmend/stackmend/samples"
)

const (
	// A record lies in a ring for at most a tick where the process must still be there when it is read:
	// for the stacks of waits, and for generated code. Otherwise it may for a slowTick, since each
	// awakening costs the program time. It then lies in a parcel for at most sendInterval, so these
	// bound what a kill -9 loses.
	tick         = 100 * time.Millisecond
	slowTick     = 400 * time.Millisecond
	sendInterval = 500 * time.Millisecond
	// restInterval keeps programs that map code all the time from waking the recorder as often.
	restInterval = 2 * time.Millisecond
)

// collector moves records from the kernel's rings to the output.
type collector struct {
	options *Options
	events  *events
	output  *output
	parcel  *parcel
	source  samples.Source
	host    codeindex.Host
	result  Result

	filter     pointers.Filter
	processes  processes
	containers containers
	// kernel holds the mappings that all processes share, and seenInKernel the addresses in them.
	kernel       []codeindex.Mapping
	seenInKernel map[uint64]bool
	// recentlySeen spares most look-ups in the processes' sets of addresses.
	recentlySeen [4093]uint64
	// copiedBytes is how much generated code the processes' copies hold.
	copiedBytes int
	// waits is nil unless wall time is recorded.
	waits *waits
	pace  pace
	// ownPID is the recorder's. The thread that starts a command has the events too.
	ownPID int64

	// began and ended are on the samples' clock. Ran is the CPU time in between, and sampled what the
	// clocks' samples weigh, whether they were kept or not.
	began, ended, ran, sampled   int64
	sawMapping, sawAnonymousCode bool
	// tasksAreBusy is set if the latest drain met a mapping, a name, a fork or an exit.
	tasksAreBusy bool
	// commandPath is the file that a command ran.
	commandPath string
	// announcer is nil unless the command's runtimes were made to announce their code.
	announcer *announcer
	// guarded names the programs that the kernel took the events off.
	guarded []string
}

// now reads the samples' clock.
func now() int64 {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t) // every kernel has this clock
	return t.Nano()
}

func newCollector(e *events, w io.Writer, o *Options) *collector {
	c := &collector{
		options: o, events: e, ownPID: int64(os.Getpid()), containers: containers{}, seenInKernel: map[uint64]bool{},
		filter:    pointers.Filter{Arch: nativeArch(), Shorten: true},
		processes: processes{live: map[int64]*process{}, binaries: newBinaries()},
		source: samples.Source{
			Arch: nativeArch(), Events: []samples.Event{{Name: "cpu-clock", Unit: "nanoseconds", Period: e.clock.period()}},
			Clock: samples.Monotonic, WallOffset: new(time.Now().UnixNano() - now()), KernelWalked: true,
		},
	}
	if o.Wall {
		c.source.Events = slices.Insert(c.source.Events, 0, wall.Event)
		c.waits = newWaits(c)
	}
	c.host.Name, _ = os.Hostname()
	c.host.KernelRelease = readLine("/proc/sys/kernel/osrelease")
	c.findKernel()

	c.output = newOutput(w, c.source)
	c.parcel = c.output.newParcel()
	c.parcel.log = codeindex.Log{Host: c.host, Mappings: slices.Clone(c.kernel), Frames: wall.Placeholders()}
	if b := c.processes.binaries; b.vdso != nil {
		c.parcel.log.Files = []codeindex.EmbeddedFile{{Path: vdsoPath, BuildID: b.vdsoBuildID, Image: b.vdso}}
	}
	c.began = now()
	c.pace.countedAt = c.began
	return c
}

func (c *collector) findKernel() {
	const remedy = "set kernel.perf_event_paranoid to 1 or run as root"
	switch {
	case c.events.samplesKernel():
		c.kernel = kernelMappings()
		if c.kernel == nil {
			c.warn("the kernel hides its symbols; to name its frames, set kernel.kptr_restrict to 0 or run as root")
		}
	case c.options.Wall:
		c.warn("recorded user space only, so the time of waits is counted but their stacks are unknown; to see them, " + remedy)
	default:
		c.warn("recorded user space only; to sample the kernel too, " + remedy)
	}
}

func (c *collector) warn(format string, args ...any) {
	c.result.Warnings = append(c.result.Warnings, fmt.Sprintf(format, args...))
}

// collect records until ctx is done, the threads are gone or the output fails.
func (c *collector) collect(ctx context.Context) error {
	defer c.events.close()
	rings := ringsOf(c.events.all())
	watcher, err := newWatcher(rings)
	if err != nil {
		return err
	}
	defer watcher.close()
	defer context.AfterFunc(ctx, watcher.close)()

	tickedAt, sentAt := time.Now(), time.Time{}
	for alive := true; alive; {
		alive = watcher.wait(c.tickLength()-time.Since(tickedAt)) && ctx.Err() == nil && !c.output.failed.Load()
		if !alive {
			control(c.events.all(), unix.PERF_EVENT_IOC_DISABLE)
			c.ended = now()
		}
		c.tasksAreBusy = false
		if err := drain(rings, c.read); err != nil {
			return fmt.Errorf("reading from the kernel: %w", err)
		}
		if !alive || time.Since(tickedAt) >= tick {
			c.tick(alive)
			tickedAt = time.Now()
		}
		if time.Since(sentAt) >= sendInterval {
			c.countLosses(func(e *event) int64 { return e.decoder.Lost() })
			c.send()
			sentAt = time.Now()
		}
		if c.tasksAreBusy {
			time.Sleep(restInterval)
		}
	}
	for _, clock := range c.events.clocks() {
		ran, lost := clock.totals()
		c.ran += ran
		c.sampled += lost * clock.period()
	}
	c.countLosses(func(e *event) int64 {
		_, lost := e.totals()
		return lost
	})
	return nil
}

func (c *collector) tickLength() time.Duration {
	if c.waits != nil || c.sawAnonymousCode {
		return tick
	}
	return slowTick
}

// tick does what needs the processes alive, and is too costly to do for each record.
func (c *collector) tick(alive bool) {
	if c.events.waits != nil {
		c.waits.readSleepers()
		for _, r := range ringsOf(present(c.events.waits, c.events.thinWaits)) {
			r.release()
		}
	}
	if c.waits != nil && alive {
		c.pace.adjust(c.events)
	}
}

// countLosses leaves out the stacks of waits, which are rationed on purpose.
func (c *collector) countLosses(lostBy func(*event) int64) {
	c.source.LostSamples, c.source.LostRecords = 0, 0
	for _, e := range c.events.clocks() {
		c.source.LostSamples += lostBy(e)
	}
	for _, e := range present(c.events.tasks, c.events.switches, c.events.sketches) {
		c.source.LostRecords += lostBy(e)
	}
}
