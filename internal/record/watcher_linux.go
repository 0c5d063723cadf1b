package record

import (
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// watcher waits for rings to fill. It sleeps in Go's own poller: a goroutine that blocks in a system
// call keeps the runtime's monitor awake, which at 99 Hz is a quarter of what the recorder costs.
type watcher struct {
	epoll *os.File
	rings []*ring
	ready []unix.EpollEvent
}

func newWatcher(rings []*ring) (*watcher, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	_ = unix.SetNonblock(epoll, true) // which has Go poll it; fails only for what is no file
	w := &watcher{epoll: os.NewFile(uintptr(epoll), "epoll"), ready: make([]unix.EpollEvent, len(rings))}
	w.rings = slices.DeleteFunc(slices.Clone(rings), func(r *ring) bool { return r.event.isRationed })
	for i := range w.rings {
		if err := w.watch(epoll, i); err != nil {
			w.close()
			return nil, os.NewSyscallError("epoll_ctl", err)
		}
	}
	return w, nil
}

// watch adds the first of a ring's files that has not ended. A ring wakes them all, so one is enough.
func (w *watcher) watch(epoll, index int) error {
	r := w.rings[index]
	if !r.isAlive() {
		return nil
	}
	return unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, r.fds[r.ended], &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(index)})
}

// wait returns when a ring has enough to read, when the watcher is closed, or after a while. It reports
// false once all the recorded threads are gone.
func (w *watcher) wait(patience time.Duration) (alive bool) {
	// These fail only at the deadline, or once the watcher is closed.
	if conn, err := w.epoll.SyscallConn(); err == nil {
		_ = w.epoll.SetReadDeadline(time.Now().Add(patience))
		_ = conn.Read(func(epoll uintptr) bool {
			w.dropEnded(int(epoll))
			// A ring tells only once that it is due, and Go's poller may have been the one to ask.
			return slices.ContainsFunc(w.rings, (*ring).isDue) || !w.isAlive()
		})
	}
	return w.isAlive()
}

func (w *watcher) isAlive() bool { return slices.ContainsFunc(w.rings, (*ring).isAlive) }

// dropEnded replaces the files whose threads are gone.
func (w *watcher) dropEnded(epoll int) {
	n, _ := unix.EpollWait(epoll, w.ready, 0) // it does not sleep, so nothing interrupts it
	for _, ready := range w.ready[:max(n, 0)] {
		if r := w.rings[ready.Fd]; ready.Events&unix.EPOLLHUP != 0 {
			_ = unix.EpollCtl(epoll, unix.EPOLL_CTL_DEL, r.fds[r.ended], nil)
			r.ended++
			_ = w.watch(epoll, int(ready.Fd)) // at worst, the ring is read only at ticks
		}
	}
}

// close may be called at any time, and more than once.
func (w *watcher) close() { _ = w.epoll.Close() }
