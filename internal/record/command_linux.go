package record

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// command is a child that is being recorded.
type command struct {
	*exec.Cmd
	// announcer is nil unless runtimes are to announce their code.
	announcer *announcer
	// exited is closed when it has been waited for.
	exited chan struct{}
}

// startCommand runs the command under new events. They are opened, disabled, on a thread that then
// starts the command: the child inherits them, and its exec enables them. So not one instruction
// is missed, and none of the recorder's own is sampled.
func startCommand(o *Options) (c *command, e *events, err error) {
	c = &command{Cmd: exec.Command(o.Command[0], o.Command[1:]...), exited: make(chan struct{})}
	c.Stdin, c.Stdout, c.Stderr = os.Stdin, os.Stdout, os.Stderr
	if errors.Is(c.Err, exec.ErrDot) {
		c.Err = nil // like a shell, follow the user's own PATH
	}
	if o.Runtimes {
		c.announcer, err = newAnnouncer(c.Cmd)
		if err != nil {
			return nil, nil, err
		}
	}
	started := make(chan struct{})
	go func() {
		runtime.LockOSThread() // for good, so that no other child inherits from this thread
		defer close(c.exited)
		e, err = c.start(o)
		isRunning := err == nil
		close(started)
		if isRunning {
			_ = c.Wait() // ProcessState tells how it ended
		}
	}()
	<-started
	if err != nil && c.announcer != nil {
		_ = c.announcer.cleanUp() // the first error is the one to tell
	}
	return c, e, err
}

func (c *command) start(o *Options) (*events, error) {
	e, err := openEvents(o, []int{0})
	if err != nil {
		return nil, err
	}
	if err := c.Start(); err != nil {
		e.close()
		return nil, StartError{err}
	}
	return e, nil
}

// forward passes a signal on, unless the child has had it from the terminal already.
func (c *command) forward(signal os.Signal) {
	if isKey := signal == unix.SIGINT || signal == unix.SIGQUIT; !isKey || !c.isInForeground() {
		_ = c.Process.Signal(signal) // it may have ended
	}
}

func (c *command) isInForeground() bool {
	terminal, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(terminal) }()
	foreground, err := unix.IoctlGetUint32(terminal, unix.TIOCGPGRP)
	group, _ := unix.Getpgid(c.Process.Pid)
	return err == nil && int(foreground) == group
}

// status returns the exit status as a shell gives it.
func (c *command) status() int {
	if status, ok := c.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return c.ProcessState.ExitCode()
}
