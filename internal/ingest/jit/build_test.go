package jit

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/samples"
)

const (
	// pid is above the kernel's limit, so that no file or process of this machine has it.
	pid = 5_000_007
	ms  = 1_000_000
	// heap is where the test processes have their generated code.
	heap = 0x7f0000000000
)

// dump writes a jitdump by its specification.
type dump struct {
	bytes.Buffer
	order binary.ByteOrder
	pid   uint32
}

func newDump(pid uint32) *dump { return newDumpWith(binary.LittleEndian, pid, 0) }

func newDumpWith(order binary.ByteOrder, pid uint32, flags uint64) *dump {
	d := &dump{order: order, pid: pid}
	d.Write(d.encode([]uint32{0x4A695444, 1, 40, 62, 0, pid}, []uint64{0, flags}))
	return d
}

func (d *dump) encode(values ...any) (encoded []byte) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			value = []byte(text + "\x00")
		}
		var err error
		encoded, err = binary.Append(encoded, d.order, value)
		if err != nil {
			panic(err)
		}
	}
	return encoded
}

func (d *dump) record(kind uint32, stamp int64, values ...any) *dump {
	body := d.encode(values...)
	d.Write(d.encode(kind, uint32(16+len(body)), stamp, body))
	return d
}

// load uses the address as the index too.
func (d *dump) load(stamp int64, start, size uint64, name string) *dump {
	return d.record(0, stamp, d.pid, d.pid, []uint64{start, start, size, start}, name, bytes.Repeat([]byte{0x90}, int(size)))
}

func (d *dump) move(stamp int64, from, to, size uint64) *dump {
	return d.record(1, stamp, d.pid, d.pid, []uint64{to, from, to, size, from})
}

func (d *dump) lines(start uint64, lines ...codeindex.CodeLine) *dump {
	values := []any{start, uint64(len(lines))}
	for _, l := range lines {
		values = append(values, start+uint64(l.Offset), l.Line, uint32(0), l.File)
	}
	return d.record(2, 1, values...)
}

func parse(kind kind, content []byte) (*sideFile, error) {
	file := &sideFile{kind: kind}
	return file, file.parse(context.Background(), content)
}

// run is a recording in the making, with a directory for the input and another for the runtime.
type run struct {
	*testing.T
	ingest.Recording
	inputDir, runtimeDir string
	samples              []samples.Sample
	code                 *codeindex.Index
	view                 *codeindex.View
}

func newRun(t *testing.T) *run {
	r := newRunInMemory(t)
	r.inputDir, r.runtimeDir = t.TempDir(), t.TempDir()
	r.write(r.inputDir, "perf.data", "")
	return r
}

// newRunInMemory begins a process at 1000 ms, which maps its heap at once.
func newRunInMemory(t *testing.T) *run {
	r := &run{T: t}
	r.Source.Clock = samples.Monotonic
	r.Chunks = slices.Values([]ingest.Chunk{func(batch *samples.Batch) (func(), error) {
		for _, s := range r.samples {
			batch.Append(&s)
		}
		return nil, nil
	}})
	r.exec(pid, 1000*ms)
	r.mmap(pid, 1000*ms, heap, "//anon")
	return r
}

func (r *run) write(dir, name, content string) string {
	path := filepath.Join(dir, name)
	r.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (r *run) must(errs ...error) {
	r.Helper()
	if err := errors.Join(errs...); err != nil {
		r.Fatal(err)
	}
}

func (r *run) exec(pid, time int64) {
	r.Log.Forks = append(r.Log.Forks, codeindex.Fork{Time: time, PID: pid, ParentPID: pid, Exec: true})
}

func (r *run) fork(child, time int64) {
	r.Log.Forks = append(r.Log.Forks, codeindex.Fork{Time: time, PID: child, ParentPID: pid})
}

func (r *run) mmap(pid, time int64, start uint64, path string) {
	life := codeindex.Span{From: time, Until: codeindex.Always.Until}
	r.Log.Mappings = append(r.Log.Mappings, codeindex.Mapping{Path: path, Start: start, Size: 1 << 20, PID: pid, Life: life})
}

// announce writes a jitdump where the process maps it at 1001 ms.
func (r *run) announce(d *dump) string {
	path := r.write(r.runtimeDir, "jit-5000007.dump", d.String())
	r.mmap(pid, 1001*ms, 0x1000_0000, filepath.ToSlash(path))
	return path
}

func (r *run) sample(time int64, pc uint64) {
	r.samples = append(r.samples, samples.Sample{Time: time, PID: pid, Chain: []samples.Address{{Raw: pc, Kind: samples.Exact}}})
}

func (r *run) input() string { return filepath.Join(r.inputDir, "perf.data") }

func (r *run) attach(options Options) {
	r.Helper()
	r.must(Attach(r.Context(), &r.Recording, r.input(), options))
	r.code = codeindex.New(&r.Log, &r.Source, objfile.NewLibrary(objfile.Search{}))
	r.view = r.code.View()
}

// name returns what the index calls the live code at an address, or "".
func (r *run) name(pid, time int64, address uint64) string {
	r.view.At(pid, time)
	frame := r.view.Frame(samples.Address{Raw: address, Kind: samples.Exact}, samples.Sampled)
	if region := r.code.RegionOf(frame); region != nil && region.Code != nil && !frame.Stale {
		return region.Code.Name
	}
	return ""
}

func (r *run) wantName(pid, time int64, address uint64, want string) {
	r.Helper()
	if got := r.name(pid, time, address); got != want {
		r.Errorf("pid %d at %d ms has %q at %#x, want %q", pid, time/ms, got, address, want)
	}
}

func (r *run) wantWarnings(parts ...string) {
	r.Helper()
	if !slices.EqualFunc(r.Warnings, parts, strings.Contains) {
		r.Errorf("warnings are %q, want one for each of %q", r.Warnings, parts)
	}
}
