package record

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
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
	// switches tells whenever a thread leaves or enters a CPU. As it leaves, sketches takes its
	// registers, and waits its whole stack. They are nil where they are not wanted, or not allowed.
	switches, sketches, waits *event
	// These stand in for clock and waits at times; see [pace]. They may be nil too.
	thinClock, thinWaits *event
}

func present(list ...*event) []*event {
	return slices.DeleteFunc(list, func(v *event) bool { return v == nil })
}

// all lists the events in the order in which to open them. Some kernels gather a sample's fields
// once for all events that fire together, beginning with the one opened last. So that must be the
// one with the fewest, or its records would be as large as the others'.
func (e *events) all() []*event {
	return present(e.tasks, e.clock, e.thinClock, e.switches, e.waits, e.thinWaits, e.sketches)
}

// thin lists the events that are enabled only while the recording is thinned.
func (e *events) thin() []*event { return present(e.thinClock, e.thinWaits) }

// dense lists those that the thin ones stand in for.
func (e *events) dense() (list []*event) {
	if e.thinClock != nil {
		list = append(list, e.clock)
	}
	if e.thinWaits != nil {
		list = append(list, e.waits, e.sketches)
	}
	return list
}

func (e *events) clocks() []*event { return present(e.clock, e.thinClock) }

// atStart lists those with which a recording begins.
func (e *events) atStart() []*event {
	return present(e.tasks, e.clock, e.switches, e.waits, e.sketches)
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
		return e.lockLess()
	case errors.Is(err, os.ErrPermission) && e.samplesKernel():
		e.sketches, e.waits, e.thinWaits = nil, nil, nil // a switch happens in the kernel, so it can be told of, but not sampled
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

// lockLess halves the largest ring that can be smaller or, failing that, gives up the thin events.
func (e *events) lockLess() bool {
	reducible := slices.DeleteFunc(e.all(), func(v *event) bool {
		return v.ringSize <= leastRingSize || v.attr.Sample_stack_user > 0 && v.ringSize <= leastStackRingSize
	})
	if len(reducible) > 0 {
		slices.MaxFunc(reducible, func(a, b *event) int { return cmp.Compare(a.ringSize, b.ringSize) }).ringSize /= 2
		return true
	}
	hadThin := len(e.thin()) > 0
	e.thinClock, e.thinWaits = nil, nil
	return hadThin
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

func (e *event) period() int64 { return int64(e.attr.Sample) }

func ringsOf(events []*event) (rings []*ring) {
	for _, v := range events {
		rings = append(rings, v.rings...)
	}
	return rings
}

// control enables or disables events, and those that their threads have passed on.
func control(events []*event, request uint) {
	for _, r := range ringsOf(events) {
		for _, fd := range r.fds {
			_ = unix.IoctlSetInt(fd, request, 0) // fails only for what is no event
		}
	}
}

func (e *events) close() {
	for _, v := range e.all() {
		for _, r := range v.rings {
			r.close()
		}
		v.rings = nil
	}
}
