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

	// began and ended are on the samples' clock, and ran is the CPU time in between.
	began, ended, ran            int64
	clockSamples                 int64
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
		options: o, events: e, containers: containers{}, seenInKernel: map[uint64]bool{},
		filter:    pointers.Filter{Arch: nativeArch(), Shorten: true},
		processes: processes{live: map[int64]*process{}, binaries: newBinaries()},
		source: samples.Source{
			Arch: nativeArch(), Events: []samples.Event{{Name: "cpu-clock", Unit: "nanoseconds", Period: o.period()}},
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
	alarm, ringAlarm, err := os.Pipe() // closing one end wakes whoever waits on the other
	if err != nil {
		return err
	}
	defer alarm.Close()
	defer ringAlarm.Close()
	defer context.AfterFunc(ctx, func() { _ = ringAlarm.Close() })()

	rings := c.events.rings()
	tickedAt, sentAt := time.Now(), time.Time{}
	for alive := true; alive; {
		alive = c.events.wait(c.tickLength()-time.Since(tickedAt), alarm) && ctx.Err() == nil && !c.output.failed.Load()
		if !alive {
			c.events.control(unix.PERF_EVENT_IOC_DISABLE)
			c.ended = now()
		}
		c.tasksAreBusy = false
		if err := drain(rings, c.read); err != nil {
			return fmt.Errorf("reading from the kernel: %w", err)
		}
		if !alive || time.Since(tickedAt) >= tick {
			c.tick()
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
	c.ran, _ = c.events.clock.totals()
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
func (c *collector) tick() {
	if c.events.waits != nil {
		c.waits.readSleepers()
		for _, r := range c.events.waits.rings {
			r.release()
		}
	}
}

// countLosses leaves out the stacks of waits, which are rationed on purpose.
func (c *collector) countLosses(lostBy func(*event) int64) {
	c.source.LostSamples, c.source.LostRecords = lostBy(c.events.clock), lostBy(c.events.tasks)
	if c.events.switches != nil {
		c.source.LostRecords += lostBy(c.events.switches)
	}
}
