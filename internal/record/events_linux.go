package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/stackmend/stackmend/internal/ingest/perfdata"
	"github.com/stackmend/stackmend/samples"
)

// event is a perf event, opened for each pair of thread and CPU, with a ring for each CPU.
type event struct {
	attr     unix.PerfEventAttr
	ringSize int
	rings    []*ring
	decoder  *perfdata.Live
}

// events are what a recording needs. The records of mappings, forks and names have rings of their
// own, so that a flood of samples cannot crowd them out, and so that each wakes the recorder while
// the process can still be looked at.
type events struct{ clock, tasks event }

const (
	// bitBuildID asks for build ids in the records of mappings.
	bitBuildID = 1 << 34

	taskRingSize = 128 << 10
	// leastRingSize holds two of the largest samples.
	leastRingSize = 128 << 10
	// allRingsSize bounds the memory that is locked on a machine with many CPUs.
	allRingsSize = 256 << 20
)

func nativeArch() samples.Arch {
	if runtime.GOARCH == "amd64" {
		return samples.AMD64
	}
	return samples.Arch(runtime.GOARCH)
}

func (o *Options) period() int64 { return int64(time.Second) / int64(o.Frequency) }

// newEvents describes the events, with all that the newest kernels offer.
func newEvents(o *Options, cpuCount int) *events {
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
	tasks, clock := common, common
	tasks.Config, tasks.Wakeup = unix.PERF_COUNT_SW_DUMMY, 1
	tasks.Bits |= unix.PerfBitExcludeKernel | unix.PerfBitMmap | unix.PerfBitMmap2 | bitBuildID |
		unix.PerfBitComm | unix.PerfBitCommExec | unix.PerfBitTask

	clock.Config, clock.Sample = unix.PERF_COUNT_SW_CPU_CLOCK, uint64(o.period())
	clock.Sample_type |= unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_CPU | unix.PERF_SAMPLE_CALLCHAIN
	clock.Sample_max_stack = uint16(min(kernelSetting("perf_event_max_stack"), 1<<16-1))
	if clock.Sample_regs_user = perfdata.RegisterMask(nativeArch()); clock.Sample_regs_user != 0 {
		clock.Sample_type |= unix.PERF_SAMPLE_REGS_USER | unix.PERF_SAMPLE_STACK_USER
		clock.Sample_stack_user = uint32(o.StackSize &^ (wordSize - 1))
	}
	// A ring lasts for a quarter to half a second, and wakes the recorder when it is half full.
	const otherFields = 512
	wanted := min(int64(o.Frequency)*int64(o.StackSize+otherFields)/2, int64(allRingsSize/cpuCount), 32<<20)
	ringSize := max(1<<(bits.Len64(uint64(wanted))-1), leastRingSize)
	return &events{event{attr: clock, ringSize: ringSize}, event{attr: tasks, ringSize: taskRingSize}}
}

// openEvents opens the events, not yet enabled, for some threads of a process. Thread 0 is the
// calling one. It settles for as much as the kernel knows of and allows.
func openEvents(o *Options, threads []int) (*events, error) {
	cpus, err := onlineCPUs()
	if err != nil {
		return nil, err
	}
	if limit := kernelSetting("perf_event_max_sample_rate"); limit > 0 && o.Frequency > limit {
		return nil, fmt.Errorf("the frequency is above kernel.perf_event_max_sample_rate, which is %d", limit)
	}
	for e := newEvents(o, len(cpus)); ; {
		e.clock.attr.Wakeup = uint32(e.clock.ringSize / 2)
		if err = e.tasks.open(threads, cpus); err == nil {
			err = e.clock.open(threads, cpus)
		}
		if err == nil {
			return e, nil
		}
		if e.close(); !e.askForLess(err) {
			return nil, explain(err, o)
		}
	}
}

// askForLess gives up whatever may have caused an error. It reports false if nothing is left.
func (e *events) askForLess(err error) bool {
	clock, tasks := &e.clock.attr, &e.tasks.attr
	switch {
	case errors.As(err, new(mapError)):
		e.clock.ringSize /= 2
		return e.clock.ringSize >= leastRingSize
	case errors.Is(err, os.ErrPermission) && e.samplesKernel():
		clock.Bits |= unix.PerfBitExcludeKernel | unix.PerfBitExcludeCallchainKernel
	case errors.Is(err, unix.EINVAL) && clock.Read_format != 0: // before Linux 6.0
		clock.Read_format, tasks.Read_format = 0, 0
	case errors.Is(err, unix.EINVAL) && tasks.Bits&bitBuildID != 0: // before Linux 5.12
		tasks.Bits &^= bitBuildID
	default:
		return false
	}
	return true
}

// explain says what the user can do about the kernel's refusal.
func explain(err error, o *Options) error {
	paranoid := kernelSetting("perf_event_paranoid")
	switch {
	case errors.As(err, new(mapError)):
		return fmt.Errorf("no memory can be locked for the samples (%w); raise kernel.perf_event_mlock_kb or ulimit -l", err)
	case errors.Is(err, unix.ESRCH):
		return fmt.Errorf("process %d has ended", o.PID)
	case errors.Is(err, unix.EMFILE):
		return fmt.Errorf("%w: it takes two files for each pair of thread and CPU; raise ulimit -n", err)
	case errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.ENOENT):
		return fmt.Errorf("%w: this kernel or sandbox has no perf events", err)
	case !errors.Is(err, os.ErrPermission):
		return err
	case paranoid <= 2 && o.PID != 0 && errors.Is(err, unix.EACCES):
		return fmt.Errorf("%w: run as the user that process %d belongs to, or as root", err, o.PID)
	}
	return fmt.Errorf("%w: kernel.perf_event_paranoid is %d and must be 2 or less (sysctl -w kernel.perf_event_paranoid=1); a container needs --cap-add PERFMON", err, paranoid)
}

func (e *event) open(threads, cpus []int) (err error) {
	for _, cpu := range cpus {
		r := new(ring)
		e.rings = append(e.rings, r)
		for _, thread := range threads {
			fd, err := unix.PerfEventOpen(&e.attr, thread, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
			if errors.Is(err, unix.ESRCH) {
				continue // it has ended since it was listed
			} else if err != nil {
				return os.NewSyscallError("perf_event_open", err)
			}
			if err := r.add(fd, e.ringSize); err != nil {
				return err
			}
		}
		if len(r.fds) == 0 {
			return unix.ESRCH
		}
	}
	e.decoder, err = perfdata.NewLive(unsafe.Slice((*byte)(unsafe.Pointer(&e.attr)), e.attr.Size), nativeArch())
	return err
}

// lost counts the records that found no room. The kernel's own records of that are short of
// those since the last one that did.
func (e *event) lost() int64 {
	var total int64
	for _, r := range e.rings {
		for _, fd := range r.fds {
			var valueAndLost [16]byte
			if n, _ := unix.Read(fd, valueAndLost[:]); n == len(valueAndLost) {
				total += int64(binary.NativeEndian.Uint64(valueAndLost[8:]))
			}
		}
	}
	return max(total, e.decoder.Lost())
}

func (e *events) samplesKernel() bool { return e.clock.attr.Bits&unix.PerfBitExcludeKernel == 0 }

func (e *events) rings() []*ring { return slices.Concat(e.tasks.rings, e.clock.rings) }

// control enables or disables the events, and those that their threads have passed on.
func (e *events) control(request uint) {
	for _, r := range e.rings() {
		for _, fd := range r.fds {
			_ = unix.IoctlSetInt(fd, request, 0) // fails only for what is no event
		}
	}
}

// wait returns when a ring has enough to read, or after a while. It reports false once all the
// recorded threads are gone.
func (e *events) wait(patience time.Duration) (alive bool) {
	rings := slices.DeleteFunc(e.rings(), func(r *ring) bool { return r.ended == len(r.fds) })
	if len(rings) == 0 {
		return false
	}
	watched := make([]unix.PollFd, len(rings))
	for i, r := range rings {
		watched[i] = unix.PollFd{Fd: int32(r.fds[r.ended]), Events: unix.POLLIN}
	}
	_, _ = unix.Poll(watched, int(patience.Milliseconds())) // after a signal, the caller just looks early
	for i, r := range rings {
		if watched[i].Revents&unix.POLLHUP != 0 {
			r.ended++
		}
	}
	return true
}

func (e *events) close() {
	for _, r := range e.rings() {
		r.close()
	}
	e.clock.rings, e.tasks.rings = nil, nil
}
