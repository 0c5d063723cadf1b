package jit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
)

// At a fork, CPython has written its jitdump up to some byte and holds more in a buffer. The child
// writes that buffer out, and so does the parent.
func TestAChildRepeatsItsParentsBuffer(t *testing.T) {
	d := newDump(7)
	var want []string
	var ends []int
	for i := range 8 {
		want = append(want, fmt.Sprint("py::function", i, ":/app/x.py"))
		d.record(4, 1, []uint64{12, 4, 0}, []byte("eh_frame\x01hdr")).load(int64(1000+i), heap+0x60*uint64(i), 8, want[i])
		ends = append(ends, d.Len())
	}
	for written := ends[0]; written < ends[4]; written++ {
		file, _ := parse(jitdump, slices.Concat(d.Bytes()[:ends[4]], d.Bytes()[written:]))
		var got []string
		for _, code := range file.code {
			got = append(got, code.Name+strings.TrimPrefix(string(code.EHFrame), "eh_frame"))
		}
		if !slices.Equal(got, want) || slices.ContainsFunc(file.code, func(c codeindex.Code) bool { return c.EHFrame == nil }) {
			t.Fatalf("with %d bytes written: got %q", written, got)
		}
	}
}

func TestAPerfMapFillsInACutJitdump(t *testing.T) {
	r := newRun(t)
	d := newDump(pid).
		load(1100*ms, heap, 16, "kept").
		load(1100*ms, heap+0x20, 16, "dead").
		load(1150*ms, heap+0x20, 16, "old").
		load(1200*ms, heap+0x60, 16, "last").
		load(1300*ms, heap+0x20, 16, "new")
	d.Truncate(d.Len() - 1)
	r.announce(d)
	r.write(r.inputDir, mapName, `7f0000000000 10 spelled otherwise
7f0000000020 10 dead
7f0000000020 10 old
7f0000000060 10 last
7f0000000020 10 new
7f0000000040 10 lost
`)
	r.attach(Options{})
	r.wantWarnings(mapName + " names the rest")
	r.wantName(pid, 1500*ms, heap, "kept")
	r.wantName(pid, 1500*ms, heap+0x40, "lost")
	r.wantName(pid, 1120*ms, heap+0x20, "dead")
	r.wantName(pid, 1199*ms, heap+0x20, "old")
	r.wantName(pid, 1200*ms, heap+0x20, "[ambiguous] new | old")
}

func TestALoadAfterDamageIsNoSurerThanTheOneThatWasLost(t *testing.T) {
	r := newRun(t)
	d := newDump(pid).load(1100*ms, heap+0x60, 16, "first")
	d.WriteString("what was a load of lost")
	r.announce(d.load(1300*ms, heap, 16, "later").load(1300*ms, heap+0x20, 16, "elsewhere"))
	r.write(r.inputDir, mapName, "7f0000000060 10 first\n7f0000000000 10 lost\n7f0000000000 10 later\n7f0000000020 10 elsewhere\n")
	r.attach(Options{})
	r.wantName(pid, 1200*ms, heap, "[ambiguous] later | lost")
	r.wantName(pid, 1400*ms, heap, "[ambiguous] later | lost")
	r.wantName(pid, 1400*ms, heap+0x20, "elsewhere")
}

func TestAttachIsCanceled(t *testing.T) {
	r := newRun(t)
	r.announce(dumpOf("f"))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Attach(ctx, &r.Recording, "", Options{}); !errors.Is(err, context.Canceled) || len(r.Log.Code) > 0 {
		t.Errorf("got %d code objects, and %v", len(r.Log.Code), err)
	}
}
