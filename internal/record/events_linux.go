package record

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/stackmend/stackmend/internal/ingest/perfdata"
)

// event is a perf event, opened for each pair of thread and CPU, with a ring for each CPU.
type event struct {
	attr     unix.PerfEventAttr
	ringSize int
	// isUrgent wakes the recorder at each record. Otherwise it takes a ring that is half full.
	isUrgent bool
	// isRationed gives the rings' room back only once a tick. The kernel drops the samples that find
	// none before it has copied their stacks, which bounds what the event costs.
	isRationed bool

	rings   []*ring
	decoder *perfdata.Live
}

// events are what a recording needs. Each has rings of its own, so that a flood of one kind of
// record cannot crowd out another.
type events struct {
	// tasks tells of mappings, names, forks and exits, while the process can still be looked at.
	tasks *event
	// clock samples the running threads.
	clock *event
	// switches tells whenever a thread leaves or enters a CPU, and takes its registers as it leaves.
	// Waits takes the whole stack then. They are nil where they are not wanted, or not allowed.
	switches, waits *event
}

// all lists the events in the order in which to open them. Some kernels gather a sample's fields
// once for all events that fire together, beginning with the one opened last. So that must be the
// one with the fewest, or its records would be as large as the others'.
func (e *events) all() []*event {
	return slices.DeleteFunc([]*event{e.tasks, e.clock, e.waits, e.switches}, func(v *event) bool { return v == nil })
}

// openEvents opens the events, not yet enabled, for some threads. Thread 0 is the calling one. It
// settles for as much as the kernel knows of and allows.
func openEvents(o *Options, threads []int) (*events, error) {
	cpus, err := onlineCPUs()
	if err != nil {
		return nil, err
	}
	if limit := kernelSetting("perf_event_max_sample_rate"); limit > 0 && o.Frequency > limit {
		return nil, fmt.Errorf("the frequency is above kernel.perf_event_max_sample_rate, which is %d", limit)
	}
	e := newEvents(o, len(cpus))
	for {
		err := e.open(threads, cpus)
		if err == nil {
			return e, nil
		}
		e.close()
		if !e.askForLess(err) {
			return nil, explain(err)
		}
	}
}

func (e *events) open(threads, cpus []int) error {
	for _, v := range e.all() {
		if err := v.open(threads, cpus); err != nil {
			return err
		}
	}
	return nil
}

// askForLess gives up whatever may have caused an error. It reports false if nothing is left.
func (e *events) askForLess(err error) bool {
	switch {
	case errors.As(err, new(mapError)):
		largest := slices.MaxFunc(e.all(), func(a, b *event) int { return cmp.Compare(a.ringSize, b.ringSize) })
		largest.ringSize /= 2
		return largest.ringSize >= leastRingSize
	case errors.Is(err, os.ErrPermission) && e.samplesKernel():
		e.waits = nil // a switch happens in the kernel, so it can still be told of, but not sampled
		for _, v := range e.all() {
			v.attr.Bits |= unix.PerfBitExcludeKernel | unix.PerfBitExcludeCallchainKernel
		}
	case errors.Is(err, unix.EINVAL) && e.tasks.attr.Read_format != 0: // before Linux 6.0
		for _, v := range e.all() {
			v.attr.Read_format = 0
		}
	case errors.Is(err, unix.EINVAL) && e.tasks.attr.Bits&bitBuildID != 0: // before Linux 5.12
		e.tasks.attr.Bits &^= bitBuildID
	default:
		return false
	}
	return true
}

func (e *event) open(threads, cpus []int) (err error) {
	e.attr.Wakeup = uint32(e.ringSize / 2)
	if e.isUrgent {
		e.attr.Wakeup = 1
	}
	for _, cpu := range cpus {
		r := &ring{event: e}
		e.rings = append(e.rings, r)
		for _, thread := range threads {
			fd, err := unix.PerfEventOpen(&e.attr, thread, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
			if errors.Is(err, unix.ESRCH) {
				continue // it has ended since it was listed
			} else if err != nil {
				return os.NewSyscallError("perf_event_open", err)
			}
			if err := r.add(fd); err != nil {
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

// totals returns what the event has counted in all threads, and how many records found no room. The
// kernel's own records of the latter lack those since the last one that did.
func (e *event) totals() (count, lost int64) {
	for _, r := range e.rings {
		for _, fd := range r.fds {
			var countAndLost [16]byte
			_, _ = unix.Read(fd, countAndLost[:]) // an old kernel gives only the count
			count += int64(binary.NativeEndian.Uint64(countAndLost[:]))
			lost += int64(binary.NativeEndian.Uint64(countAndLost[8:]))
		}
	}
	return count, max(lost, e.decoder.Lost())
}

func (e *events) samplesKernel() bool { return e.clock.attr.Bits&unix.PerfBitExcludeKernel == 0 }

func (e *events) rings() (rings []*ring) {
	for _, v := range e.all() {
		rings = append(rings, v.rings...)
	}
	return rings
}

// control enables or disables the events, and those that their threads have passed on.
func (e *events) control(request uint) {
	for _, r := range e.rings() {
		for _, fd := range r.fds {
			_ = unix.IoctlSetInt(fd, request, 0) // fails only for what is no event
		}
	}
}

// wait returns when a ring has enough to read, when the alarm goes off, or after a while. It reports false
// once all the recorded threads are gone.
func (e *events) wait(patience time.Duration, alarm *os.File) (alive bool) {
	rings := slices.DeleteFunc(e.rings(), func(r *ring) bool { return r.event.isRationed || r.ended == len(r.fds) })
	if len(rings) == 0 {
		return false
	}
	watched := make([]unix.PollFd, len(rings))
	for i, r := range rings {
		watched[i] = unix.PollFd{Fd: int32(r.fds[r.ended]), Events: unix.POLLIN}
	}
	watched = append(watched, unix.PollFd{Fd: int32(alarm.Fd()), Events: unix.POLLIN})
	_, _ = unix.Poll(watched, int(max(patience, 0).Milliseconds())+1) // after a signal, the caller just looks early
	for i, r := range rings {
		if watched[i].Revents&unix.POLLHUP != 0 {
			r.ended++
		}
	}
	return true
}

func (e *events) close() {
	for _, v := range e.all() {
		for _, r := range v.rings {
			r.close()
		}
		v.rings = nil
	}
}
