package record

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stackmend/stackmend/internal/words"
)

// Run records, and writes a sample buffer to w as it goes. It writes nothing unless the recording
// has begun.
//
// Meanwhile it handles this process's signals, and passes them on to a command. SIGINT and SIGTERM
// end the recording, as does ctx. Run returns only when the command has ended.
func Run(ctx context.Context, w io.Writer, o Options) (*Result, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, unix.SIGINT, unix.SIGTERM, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2)
	if !signal.Ignored(unix.SIGHUP) { // under nohup, the command must inherit that
		signal.Notify(signals, unix.SIGHUP)
	}
	defer signal.Stop(signals)
	if len(o.PIDs) > 0 {
		return attach(ctx, w, &o, signals)
	}
	return wrap(ctx, w, &o, signals)
}

func withDuration(ctx context.Context, duration time.Duration) (context.Context, context.CancelFunc) {
	if duration == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, duration)
}

// attach records running processes, until any signal comes.
func attach(ctx context.Context, w io.Writer, o *Options, signals <-chan os.Signal) (*Result, error) {
	e, targets, err := attachEvents(o)
	if err != nil {
		return nil, err
	}
	c := newCollector(e, w, o)
	ctx, stop := withDuration(ctx, o.Duration)
	defer stop()
	go func() {
		select {
		case <-signals:
			stop()
		case <-ctx.Done():
		}
	}()
	// In this order, a mapping that is made meanwhile is seen twice rather than never.
	control(e.atStart(), unix.PERF_EVENT_IOC_ENABLE)
	for _, t := range targets.all {
		c.describe(t)
	}
	if n := len(targets.refusals); n > 0 {
		c.warn("left out %s (%v)", words.Count(int64(n), "descendant"), targets.refusals[0])
	}
	collectErr := c.collect(ctx)
	result, err := c.finish()
	return result, errors.Join(collectErr, err)
}

// wrap runs a command and records it.
func wrap(ctx context.Context, w io.Writer, o *Options, signals <-chan os.Signal) (*Result, error) {
	child, e, err := startCommand(o)
	if err != nil {
		return nil, err
	}
	ctx, cancel := withDuration(ctx, o.Duration)
	defer cancel()
	sampling, stop := context.WithCancel(ctx)
	defer stop()
	status := make(chan int)
	go func() { status <- supervise(ctx, child, signals, stop) }()
	c := newCollector(e, w, o)
	c.commandPath, c.announcer = child.Path, child.announcer
	collectErr := c.collect(sampling)
	// Runtimes complete their jitdumps and maps as they exit.
	c.result.ExitStatus = <-status
	result, err := c.finish()
	return result, errors.Join(collectErr, err)
}

// supervise passes signals on until the child ends, and ends it when ctx is done.
func supervise(ctx context.Context, child *command, signals <-chan os.Signal, stopSampling func()) (status int) {
	defer stopSampling()
	for timeUp := ctx.Done(); ; {
		select {
		case s := <-signals:
			child.forward(s)
			if s == unix.SIGINT || s == unix.SIGTERM {
				stopSampling()
			}
		case <-timeUp:
			timeUp = nil
			child.forward(unix.SIGTERM)
		case <-child.exited:
			if ctx.Err() != nil && child.status() == 128+int(unix.SIGTERM) {
				return 0
			}
			return child.status()
		}
	}
}
