package jit

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
)

const dumpName, mapName = "jit-5000007.dump", "perf-5000007.map"

func dumpOf(name string) *dump { return newDump(pid).load(1100*ms, heap, 64, name) }
func mapOf(name string) string { return "7f0000000000 40 " + name + "\n" }

func TestWhichFileIsUsed(t *testing.T) {
	for name, test := range map[string]struct {
		arrange  func(*run, *Options)
		want     string
		warnings []string
	}{
		"nothing there":        {arrange: func(*run, *Options) {}},
		"at the recorded path": {want: "it", arrange: func(r *run, _ *Options) { r.announce(dumpOf("it")) }},
		"a copy beats the recorded path": {want: "copy", arrange: func(r *run, _ *Options) {
			r.announce(dumpOf("recorded"))
			r.write(r.inputDir, dumpName, dumpOf("copy").String())
		}},
		"a copy of another run does not": {want: "recorded", arrange: func(r *run, _ *Options) {
			r.announce(dumpOf("recorded"))
			r.write(r.inputDir, dumpName, newDump(pid).load(1100*ms, heap+1<<30, 64, "copy").String())
		}},
		"copied from a container": {want: "it", arrange: func(r *run, _ *Options) {
			r.mmap(pid, 1001*ms, 0x1000, "/app/jit-1.dump (deleted)")
			r.write(r.inputDir, "jit-1.dump", newDump(1).load(1100*ms, heap, 64, "it").String())
		}},
		"copied, and never mapped": {want: "it", arrange: func(r *run, _ *Options) { r.write(r.inputDir, dumpName, dumpOf("it").String()) }},
		"a jitdump beats a map": {want: "dump", arrange: func(r *run, _ *Options) {
			r.announce(dumpOf("dump"))
			r.write(r.inputDir, mapName, mapOf("map"))
		}},
		"a map stands in for a lost jitdump": {want: "map", warnings: []string{"cannot find /gone/jit-1.dump"}, arrange: func(r *run, _ *Options) {
			r.mmap(pid, 1001*ms, 0x1000, "/gone/jit-1.dump")
			r.write(r.inputDir, "perf-1.map", mapOf("map"))
		}},
		"a flag beats what is found": {want: "given", arrange: func(r *run, o *Options) {
			r.announce(dumpOf("found"))
			o.Jitdumps = []string{r.write(r.runtimeDir, "renamed", dumpOf("given").String())}
		}},
		"a given map is placed by its addresses": {want: "it", arrange: func(r *run, o *Options) {
			r.mmap(1, 1000*ms, heap+1<<30, "//anon")
			o.PerfMaps = []string{r.write(r.runtimeDir, "perf-1.map", mapOf("it"))}
		}},
		"given with a buffer that has only samples": {want: "it", arrange: func(r *run, o *Options) {
			r.Log, r.Source.Clock = codeindex.Log{}, ""
			r.sample(1200*ms, heap)
			o.Jitdumps = []string{r.write(r.runtimeDir, "x", dumpOf("it").String())}
		}},
		"a given map of another run": {warnings: []string{"none of the recorded processes"}, arrange: func(r *run, o *Options) {
			o.PerfMaps = []string{r.write(r.runtimeDir, mapName, "1000 10 f\n")}
		}},
		"an earlier run with the same addresses": {warnings: []string{"another run"}, arrange: func(r *run, _ *Options) {
			r.announce(newDump(pid).load(900*ms, heap, 64, "stale"))
		}},
		"a map that shares only the builtins": {warnings: []string{"another run"}, arrange: func(r *run, _ *Options) {
			r.mmap(pid, 1000*ms, 0x400000, "/bin/node")
			r.write(r.inputDir, mapName, "400000 10 Builtin:JSEntry\n7e0000000000 10 JS:*f\n")
		}},
		"last written before the process began": {warnings: []string{"another run"}, arrange: func(r *run, _ *Options) {
			r.Source.WallOffset = new(time.Now().Add(time.Hour).UnixNano())
			r.announce(dumpOf("stale"))
		}},
		"not a regular file": {warnings: []string{"is not a regular file"}, arrange: func(r *run, _ *Options) {
			r.must(os.Mkdir(filepath.Join(r.inputDir, mapName), 0o700))
		}},
		"cut off": {want: "it", warnings: []string{"offset 0xa3: cut off"}, arrange: func(r *run, _ *Options) {
			d := dumpOf("it").load(1150*ms, heap+64, 64, "lost")
			d.Truncate(d.Len() - 1)
			r.announce(d)
		}},
		"damaged": {want: "it", warnings: []string{"offset 0xa3: record ends"}, arrange: func(r *run, _ *Options) {
			r.announce(dumpOf("it").record(0, 1150*ms))
		}},
		"given, damaged, and told to keep going": {want: "it", warnings: []string{"offset 0xa3: record ends"}, arrange: func(r *run, o *Options) {
			o.KeepGoing, o.Jitdumps = true, []string{r.announce(dumpOf("it").record(0, 1150*ms))}
		}},
		"a map stands in for what is no jitdump": {want: "map", warnings: []string{"is not used: offset 0x0: not a jitdump"}, arrange: func(r *run, _ *Options) {
			r.must(os.WriteFile(r.announce(newDump(pid)), []byte("junk"), 0o600))
			r.write(r.inputDir, mapName, mapOf("map"))
		}},
		"and for a jitdump that was never flushed": {want: "map", arrange: func(r *run, _ *Options) {
			r.announce(newDump(pid))
			r.write(r.inputDir, mapName, mapOf("map"))
		}},
		"what is no map": {warnings: []string{"is not used: line 1: not a perf map"}, arrange: func(r *run, _ *Options) {
			r.write(r.inputDir, mapName, "some\nother text\n")
		}},
		"the input has its code": {warnings: []string{"are not used"}, arrange: func(r *run, o *Options) {
			r.HasJITCode, o.Jitdumps = true, []string{r.announce(dumpOf("it"))}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r, options := newRun(t), Options{}
			test.arrange(r, &options)
			had := r.HasJITCode
			r.attach(options)
			r.wantName(pid, 1200*ms, heap, test.want)
			r.wantWarnings(test.warnings...)
			if r.HasJITCode != (had || test.want != "") {
				t.Errorf("HasJITCode is %t", r.HasJITCode)
			}
		})
	}
}

func TestErrorsNameTheFile(t *testing.T) {
	r := newRun(t)
	path := r.announce(dumpOf("f").record(0, 1150*ms))
	if err := Attach(r.Context(), &r.Recording, "", Options{Jitdumps: []string{path}}); err == nil || !strings.HasPrefix(err.Error(), path+": offset 0xa2: ") {
		t.Errorf("damaged: got %v", err)
	}
	if err := Attach(r.Context(), &r.Recording, "", Options{PerfMaps: []string{path + ".absent"}}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("given but absent: got %v", err)
	}
}

func TestOwnersInASharedDirectory(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file away")
	}
	const recorder, stranger = 60001, 60002
	for name, test := range map[string]struct {
		fileOwner, linkOwner int
		isGiven, isUsed      bool
	}{
		"root's":                   {isUsed: true},
		"the recording's owner's":  {fileOwner: recorder, isUsed: true},
		"a stranger's":             {fileOwner: stranger},
		"a stranger's, asked for":  {fileOwner: stranger, isGiven: true, isUsed: true},
		"behind a stranger's link": {linkOwner: stranger},
	} {
		t.Run(name, func(t *testing.T) {
			r, options := newRun(t), Options{}
			path := r.announce(dumpOf("it"))
			r.must(os.Chmod(r.runtimeDir, 0o777|fs.ModeSticky), os.Chown(r.input(), recorder, -1), os.Chown(path, test.fileOwner, -1))
			if test.linkOwner != 0 {
				r.must(os.Rename(path, path+".real"), os.Symlink(path+".real", path), os.Lchown(path, test.linkOwner, -1))
			}
			if test.isGiven {
				options.Jitdumps = []string{path}
			}
			r.attach(options)
			if test.isUsed {
				r.wantName(pid, 1200*ms, heap, "it")
			} else {
				r.wantName(pid, 1200*ms, heap, "")
				r.wantWarnings("belongs to another user")
			}
		})
	}
}

// Time that grew with the square of these numbers would not end within the test's limit.
func TestManyLoadsAtOneAddressAndManyForks(t *testing.T) {
	const count = 100_000
	r, d := newRun(t), newDump(pid)
	r.Source.Clock = samples.Monotonic + "-raw"
	for i := range int64(count) {
		d.load(1002*ms+i*ms, heap+uint64(i%3), 8, "f")
		r.mmap(pid, 1002*ms+i*ms, heap, "//anon")
		r.exec(pid+1, i)
	}
	r.sample(1002*ms, heap)
	r.announce(d)
	r.attach(Options{})
	r.wantName(pid, 2*count*ms, heap+4, "f")
}
