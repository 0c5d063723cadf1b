package record

import (
	"encoding/binary"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ring is the memory through which the kernel hands over one CPU's records of an event: a page of
// control data, and then the records, in a circle whose size is a power of two.
type ring struct {
	event *event
	// fds are the event's files that write to the ring, one for each thread. The first has mapped it.
	fds []int
	// ended counts those at the start of fds whose threads, and all that they started, are gone.
	ended int

	memory  []byte
	control *unix.PerfEventMmapPage
	records []byte
	// tail is the position of the first record that is not read yet. Positions never wrap.
	tail uint64
	// counted is the tail as [pace] last saw it.
	counted uint64
	// wrapped holds a record that runs over the end of the circle.
	wrapped []byte
}

// add takes over a file of the event and sends its records to the ring.
func (r *ring) add(fd int) error {
	r.fds = append(r.fds, fd)
	if r.memory != nil {
		return os.NewSyscallError("ioctl", unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_OUTPUT, r.fds[0]))
	}
	page := os.Getpagesize()
	memory, err := unix.Mmap(fd, 0, page+r.event.ringSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return mapError{err}
	}
	r.memory, r.control, r.records = memory, (*unix.PerfEventMmapPage)(unsafe.Pointer(&memory[0])), memory[page:]
	return nil
}

// mapError says that a ring could not be mapped. Rings count as locked memory.
type mapError struct{ error }

// head returns the position up to which the kernel has written.
func (r *ring) head() uint64 { return atomic.LoadUint64(&r.control.Data_head) }

// isDue reports whether the head has passed a point at which the kernel wakes the recorder. These
// lie at even distances, whatever has been read.
func (r *ring) isDue() bool {
	distance := uint64(r.event.attr.Wakeup)
	return r.head()/distance > r.tail/distance
}

// isAlive reports whether any thread may still write to the ring.
func (r *ring) isAlive() bool { return r.ended < len(r.fds) }

// peek returns the record at the tail, which must be before the head.
func (r *ring) peek() []byte {
	// Records are aligned to 8 bytes, so a header is never split.
	record := r.records[r.tail&uint64(len(r.records)-1):]
	size := int(binary.NativeEndian.Uint16(record[6:]))
	if size <= len(record) {
		return record[:size]
	}
	r.wrapped = append(append(r.wrapped[:0], record...), r.records[:size-len(record)]...)
	return r.wrapped
}

// release gives the room of the records that were read back to the kernel.
func (r *ring) release() { atomic.StoreUint64(&r.control.Data_tail, r.tail) }

func (r *ring) close() {
	if r.memory != nil {
		_ = unix.Munmap(r.memory)
	}
	for _, fd := range r.fds {
		_ = unix.Close(fd)
	}
}
