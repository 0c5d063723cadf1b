package record

import (
	"encoding/binary"
	"os"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stackmend/stackmend/codeindex"
)

func TestRingJoinsARecordThatWraps(t *testing.T) {
	header := string(binary.NativeEndian.AppendUint16([]byte("header"), 24))
	r := ring{tail: 48, records: []byte("the end.unused.." + header + "begin...")}
	if got := string(r.peek()); got != header+"begin...the end." {
		t.Errorf("read %q", got)
	}
}

func TestParseMaps(t *testing.T) {
	got := parseMaps(`00400000-00401000 r--p 00000000 fe:01 12     /bin/app
00401000-00403000 r-xp 00001000 fe:01 12     /my apps/[a] (deleted)
7f0000000000-7f0000001000 rwxp 00000000 00:00 0 
`, 7)
	want := []codeindex.Mapping{
		{Path: "/my apps/[a] (deleted)", Start: 0x401000, Size: 0x2000, Offset: 0x1000, PID: 7, Life: sinceStart, Device: 0xfe<<32 | 1, Inode: 12},
		{Path: "//anon", Start: 0x7f0000000000, Size: 0x1000, PID: 7, Life: sinceStart},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestWithoutAnyRightTheSettingIsNamed(t *testing.T) {
	options, refusal := &Options{Command: []string{"app"}, Frequency: 1}, os.NewSyscallError("perf_event_open", unix.EACCES)
	e := newEvents(options, 1)
	if !e.askForLess(refusal) || e.samplesKernel() || e.askForLess(refusal) {
		t.Error("a refusal should give up the kernel, and a second one everything")
	}
	if err := explain(refusal); !strings.Contains(err.Error(), "kernel.perf_event_paranoid") {
		t.Errorf("got %v", err)
	}
}

func TestOldKernelsAreAskedForLess(t *testing.T) {
	e := newEvents(&Options{Frequency: 1}, 1)
	for e.askForLess(unix.EINVAL) {
	}
	if e.clock.attr.Read_format != 0 || e.tasks.attr.Read_format != 0 || e.tasks.attr.Bits&bitBuildID != 0 || !e.samplesKernel() {
		t.Errorf("ended with %+v", e)
	}
}

func TestTheSmallestRingsFitWhatAnyUserMayLock(t *testing.T) {
	e := newEvents(&Options{Frequency: 999, StackSize: 32 << 10, Wall: true}, 64)
	for e.askForLess(mapError{unix.EPERM}) {
	}
	const page, perCPU = 4 << 10, 516 << 10 // the default of kernel.perf_event_mlock_kb
	size := 0
	for _, v := range e.all() {
		size += page + v.ringSize
	}
	if size > perCPU || len(e.dense()) > 0 || e.waits == nil {
		t.Errorf("the rings take %d bytes on each CPU, and %d events would be thinned", size, len(e.dense()))
	}
}
