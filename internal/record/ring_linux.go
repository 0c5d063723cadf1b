package record

import (
	"encoding/binary"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ring is the memory through which the kernel hands over one CPU's records: a page of control
// data, and then the records, in a circle whose size is a power of two.
type ring struct {
	// fds are the events that write to the ring. The first has mapped it.
	fds []int
	// ended counts those at the start of fds whose threads, and all that they started, are gone.
	ended int

	memory  []byte
	control *unix.PerfEventMmapPage
	records []byte
	// wrapped holds a record that runs over the end of the circle.
	wrapped []byte
}

// add takes over an event and sends its records to the ring. The first maps it.
func (r *ring) add(fd, size int) (err error) {
	if r.fds = append(r.fds, fd); r.memory != nil {
		return os.NewSyscallError("ioctl", unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_OUTPUT, r.fds[0]))
	}
	page := os.Getpagesize()
	if r.memory, err = unix.Mmap(fd, 0, page+size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
		return mapError{err}
	}
	r.control, r.records = (*unix.PerfEventMmapPage)(unsafe.Pointer(&r.memory[0])), r.memory[page:]
	return nil
}

// mapError says that a ring could not be mapped. Rings count as locked memory.
type mapError struct{ error }

// head returns the position up to which the kernel has written.
func (r *ring) head() uint64 { return atomic.LoadUint64(&r.control.Data_head) }

// drain passes each record before head to read, and then gives its room back to the kernel.
func (r *ring) drain(head uint64, read func(record []byte) error) error {
	for tail := r.control.Data_tail; tail < head; {
		// Records are aligned to 8 bytes, so a header is never split.
		record := r.records[tail%uint64(len(r.records)):]
		size := int(binary.NativeEndian.Uint16(record[6:]))
		if size > len(record) {
			r.wrapped = append(append(r.wrapped[:0], record...), r.records[:size-len(record)]...)
			record = r.wrapped
		}
		if err := read(record[:size]); err != nil {
			return err
		}
		tail += uint64(size)
		atomic.StoreUint64(&r.control.Data_tail, tail)
	}
	return nil
}

func (r *ring) close() {
	if r.memory != nil {
		_ = unix.Munmap(r.memory)
	}
	for _, fd := range r.fds {
		_ = unix.Close(fd)
	}
}
