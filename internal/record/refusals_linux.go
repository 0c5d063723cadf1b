package record

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// explain says what the user can do about the kernel's refusal to open an event.
func explain(err error) error {
	switch {
	case errors.As(err, new(mapError)):
		return fmt.Errorf("no memory can be locked for the samples (%w); raise kernel.perf_event_mlock_kb or ulimit -l", err)
	case errors.Is(err, unix.ESRCH):
		return errors.New("the process has ended")
	case errors.Is(err, unix.EMFILE):
		return fmt.Errorf("%w: it takes two files for each pair of thread and CPU, and four with --wall; raise ulimit -n", err)
	case errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.ENOENT):
		return fmt.Errorf("%w: this kernel or sandbox has no perf events", err)
	case errors.Is(err, os.ErrPermission):
		return fmt.Errorf("%w: kernel.perf_event_paranoid is %d and must be 2 or less (sysctl -w kernel.perf_event_paranoid=1); a container needs --cap-add PERFMON",
			err, kernelSetting("perf_event_paranoid"))
	}
	return err
}

// checkRights returns why the user may not sample a running process, if that is so.
func checkRights(t target) error {
	err := tryEvent(t.threads[0])
	if !errors.Is(err, os.ErrPermission) {
		return nil
	}
	if err := tryEvent(0); err != nil {
		return explain(err)
	}
	realUser, _, _ := strings.Cut(statusField(t.pid, "Uid"), "\t")
	if realUser != strconv.Itoa(os.Getuid()) {
		return fmt.Errorf("%w: run as the user that process %d belongs to, or as root", err, t.pid)
	}
	return fmt.Errorf("%w: process %d is setuid, setgid or execute-only, or has made itself undumpable; run as root", err, t.pid)
}

// tryEvent opens the most modest of events on a thread.
func tryEvent(thread int) error {
	attr := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_DUMMY, Size: unix.PERF_ATTR_SIZE_VER0,
		Bits: unix.PerfBitDisabled | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
	}
	fd, err := unix.PerfEventOpen(&attr, thread, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("perf_event_open", err)
	}
	return unix.Close(fd)
}

// The kernel takes all events off a process that runs a program with other rights than its own, or
// one that it may not read. Root can attach afterwards.
const (
	anyGuard     = "setuid, setgid or execute-only, or has file capabilities"
	guardAdvice  = "start it by itself, and record it as root with -p"
	cannotSample = "%s cannot be sampled, as it is %s; " + guardAdvice
)

// guardOf says why the kernel has taken the events off a program.
func guardOf(path string) string {
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case info.Mode()&fs.ModeSetuid != 0:
		return "setuid"
	case info.Mode()&fs.ModeSetgid != 0:
		return "setgid"
	case unix.Access(path, unix.R_OK) != nil:
		return "execute-only"
	}
	return anyGuard
}
