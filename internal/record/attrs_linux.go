package record

import (
	"math/bits"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/stackmend/stackmend/internal/ingest/perfdata"
	"github.com/stackmend/stackmend/samples"
)

const (
	// bitBuildID asks for build ids in the records of mappings.
	bitBuildID = 1 << 34

	// These are about how many whole stacks of waits a CPU may deliver in a tick.
	waitsPerTick, thinWaitsPerTick = 64, 16

	// otherFields is about what a sample takes beside its stack copy.
	otherFields  = 512
	taskRingSize = 512 << 10
	// These last for 35,000 switches or more.
	switchRingSize, sketchRingSize = 2 << 20, 8 << 20
	// leastStackRingSize holds two of the largest samples. A page may be as large as leastRingSize.
	leastRingSize, leastStackRingSize = 64 << 10, 128 << 10
	// allRingsSize bounds the memory that an event locks on a machine with many CPUs.
	allRingsSize = 256 << 20
)

func nativeArch() samples.Arch {
	if runtime.GOARCH == "amd64" {
		return samples.AMD64
	}
	return samples.Arch(runtime.GOARCH)
}

// newEvents describes the events, with all that the newest kernels offer.
func newEvents(o *Options, cpuCount int) *events {
	ringOf := func(wanted int) int {
		return max(1<<(bits.Len(uint(min(wanted, allRingsSize/cpuCount, 32<<20)))-1), leastStackRingSize)
	}
	common := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Sample_type: unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME, Read_format: unix.PERF_FORMAT_LOST,
		Bits: unix.PerfBitDisabled | unix.PerfBitInherit | unix.PerfBitExcludeHv | unix.PerfBitSampleIDAll |
			unix.PerfBitUseClockID | unix.PerfBitWatermark,
		Clockid: unix.CLOCK_MONOTONIC,
	}
	if len(o.Command) > 0 {
		common.Bits |= unix.PerfBitEnableOnExec
	}
	e := new(events)

	e.tasks = &event{attr: common, ringSize: ringOf(taskRingSize), isUrgent: true}
	e.tasks.attr.Config = unix.PERF_COUNT_SW_DUMMY
	e.tasks.attr.Bits |= unix.PerfBitExcludeKernel | unix.PerfBitMmap | unix.PerfBitMmap2 | bitBuildID |
		unix.PerfBitComm | unix.PerfBitCommExec | unix.PerfBitTask

	clockAt := func(frequency int) *event {
		// This ring lasts for a quarter to half a second.
		clock := &event{attr: common, ringSize: ringOf(min(frequency/2+1, 1<<14) * (o.StackSize + otherFields))}
		clock.attr.Config, clock.attr.Sample = unix.PERF_COUNT_SW_CPU_CLOCK, uint64(time.Second)/uint64(frequency)
		sampleStack(&clock.attr, o.StackSize)
		return clock
	}
	e.clock = clockAt(o.Frequency)
	if !o.Wall {
		return e
	}

	e.switches = &event{attr: common, ringSize: ringOf(switchRingSize)}
	e.switches.attr.Config = unix.PERF_COUNT_SW_DUMMY
	e.switches.attr.Bits |= unix.PerfBitExcludeKernel | unix.PerfBitContextSwitch

	e.sketches = &event{attr: common, ringSize: ringOf(sketchRingSize)}
	e.sketches.attr.Config, e.sketches.attr.Sample = unix.PERF_COUNT_SW_CONTEXT_SWITCHES, 1
	sampleRegisters(&e.sketches.attr)

	waitsEvery := func(period uint64, ration int) *event {
		waits := &event{attr: common, ringSize: ringOf(ration * (o.StackSize + otherFields)), isRationed: true}
		waits.attr.Config, waits.attr.Sample = unix.PERF_COUNT_SW_CONTEXT_SWITCHES, period
		waits.attr.Bits |= unix.PerfBitExcludeCallchainKernel
		sampleStack(&waits.attr, o.StackSize)
		return waits
	}
	e.waits = waitsEvery(1, waitsPerTick)

	common.Bits &^= unix.PerfBitEnableOnExec
	e.thinWaits = waitsEvery(thinWaitsPeriod, thinWaitsPerTick)
	if o.Frequency > thinFrequency {
		e.thinClock = clockAt(thinFrequency)
	}
	return e
}

func sampleRegisters(attr *unix.PerfEventAttr) {
	attr.Sample_type |= unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_CPU
	attr.Sample_regs_user = perfdata.RegisterMask(nativeArch())
	if attr.Sample_regs_user != 0 {
		attr.Sample_type |= unix.PERF_SAMPLE_REGS_USER
	}
}

// sampleStack asks for the registers, the frame-pointer chain and a copy of the stack.
func sampleStack(attr *unix.PerfEventAttr, size int) {
	sampleRegisters(attr)
	attr.Sample_type |= unix.PERF_SAMPLE_CALLCHAIN
	attr.Sample_max_stack = uint16(min(kernelSetting("perf_event_max_stack"), 1<<16-1))
	if attr.Sample_regs_user != 0 {
		attr.Sample_type |= unix.PERF_SAMPLE_STACK_USER
		attr.Sample_stack_user = uint32(size &^ (wordSize - 1))
	}
}
