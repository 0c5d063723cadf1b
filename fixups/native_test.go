package fixups_test

import (
	"bytes"
	"encoding/hex"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors/visitortest"
)

// TestRecordedPrograms runs the rules on what compilers, linkers and the C library really make.
func TestRecordedPrograms(t *testing.T) {
	const (
		memcpy  = `^(\S*mem(cpy|move)\S*|\[libc.so.6\+0x\w+\]) `
		startup = `__libc_start_call_main __libc_start_main\S* _start$`
		libc    = `\[libc.so.6\+0x\w+\]`
	)
	tests := []struct {
		name, flags, place, callGraph string
		// bare runs with a C library that has no debug file.
		bare bool
		// want must match most stacks.
		want string
	}{
		{name: "through the PLT and a resolver", place: "copy", callGraph: "fp", want: memcpy + `copy main __libc_start_call_main$`},
		{name: "without libc's symbols", place: "copy", callGraph: "fp", bare: true, want: memcpy + `copy main ` + libc + `$`},
		{name: "through the GOT", flags: "-fno-plt", place: "copy", callGraph: "fp", want: memcpy + `copy main `},
		{name: "static", flags: "-static", place: "copy", callGraph: "fp", want: memcpy + `copy main `},
		{name: "stripped", flags: "-s", place: "copy", callGraph: "fp", bare: true, want: memcpy + `(\[app\+0x\w+\] ){2}` + libc + `$`},
		{name: "a thread of libstdc++ is whole", place: "thread", callGraph: "fp", bare: true, want: `^leaf spin \[libstdc\+\+[.so\d]*\+0x\w+\]$`},
		{name: "a thread ends at its root", place: "thread", callGraph: "dwarf", want: `^leaf spin \S+ start_thread$`},
		{name: "a thread is whole without libc's symbols", place: "thread", callGraph: "dwarf", bare: true, want: `^leaf spin \S+ ` + libc + ` ` + libc + `$`},
		{
			name: "neither symbols nor unwind data", flags: "-s -fno-exceptions -fno-asynchronous-unwind-tables", place: "namesake", callGraph: "dwarf",
			want: `^(\[app\S*\] ){4}__libc_start_call_main `,
		},
		{name: "a namesake of a root", place: "namesake", callGraph: "dwarf", want: `^leaf spin thread_start main ` + startup},
		{name: "through a signal frame", place: "signal", callGraph: "dwarf", want: `^leaf spin handler __restore_rt .*raise interrupted main ` + startup},
		{name: "a chain through a signal frame", place: "signal", callGraph: "fp", want: `^leaf spin handler __restore_rt \[(truncated|missing caller)\]`},
		{name: "a short copy", place: "signal", callGraph: "dwarf,128", want: `^leaf spin handler __restore_rt \[truncated\]$`},
	}
	perf, dir := testenv.Perf(t), t.TempDir()
	if _, err := os.Stat("/usr/lib/debug/.build-id"); err != nil || runtime.GOARCH != "amd64" {
		testenv.Lacks(t, "libc6-dbg on x86-64")
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			app, recording := filepath.Join(dir, "with"+test.flags, "app"), filepath.Join(t.TempDir(), "perf.data")
			if os.Mkdir(filepath.Dir(app), 0o755) == nil {
				testenv.Run(t, "g++", append(strings.Fields(test.flags), "-O2", "-fno-omit-frame-pointer", "-pthread", "-o", app, "testdata/native.cc")...)
			}
			if test.bare {
				t.Setenv("LD_LIBRARY_PATH", unknownLibc(t))
			}
			testenv.Run(t, perf, "record", "-q", "-N", "-e", "cpu-clock:u", "-F", "999", "--call-graph", test.callGraph, "-o", recording, app, test.place)
			stacks, want, matched := process(t, recording), regexp.MustCompile(test.want), 0
			for _, stack := range stacks {
				if want.MatchString(stack) {
					matched++
				}
			}
			if matched <= len(stacks)*3/4 {
				t.Errorf("%d of %d stacks match %s:\n%s", matched, len(stacks), want, strings.Join(slices.Compact(stacks), "\n"))
			}
		})
	}
}

func TestDartLeavesGetTheirCallers(t *testing.T) {
	perf, dir := testenv.Perf(t), t.TempDir()
	snapshot, recording := filepath.Join(dir, "graph.aot"), filepath.Join(dir, "perf.data")
	testenv.Run(t, "dart", "compile", "aot-snapshot", "-o", snapshot, testenv.Repo("testdata", "programs", "graph.dart"))
	leaf := regexp.MustCompile(`^(mix|rotate|clamp|square) `)
	right := regexp.MustCompile(`^((mix|rotate) checksums|mix (descend )*descend|clamp (geometry|records)|square area geometry) run main `)
	for _, callGraph := range []string{"fp", "dwarf"} {
		testenv.Run(t, perf, "record", "-q", "-N", "-e", "cpu-clock:u", "-F", "999", "--call-graph", callGraph, "-o", recording,
			testenv.Program(t, "dartaotruntime"), snapshot, "0.3")
		leaves := slices.DeleteFunc(process(t, recording), func(stack string) bool { return !leaf.MatchString(stack) })
		if wrong := slices.DeleteFunc(slices.Clone(leaves), right.MatchString); len(leaves) == 0 || len(wrong) > 0 {
			t.Errorf("%s: of %d samples in leaves, these are wrong:\n%s", callGraph, len(leaves), strings.Join(wrong, "\n"))
		}
	}
}

// unknownLibc copies the C library to a directory under a build id that no debug file has.
func unknownLibc(t *testing.T) (dir string) {
	path := strings.TrimSpace(testenv.Run(t, "g++", "-print-file-name=libc.so.6"))
	library, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := objfile.ReadBuildID(path)
	id, _ := hex.DecodeString(text)
	dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "libc.so.6"), bytes.Replace(library, id, bytes.Repeat([]byte{7}, len(id)), 1), 0o755); err != nil {
		t.Fatal(err)
	}
	return dir
}

type stackList []string

func (l *stackList) Close() error { return nil }

func (l *stackList) Encode(b *samples.Batch) func() error {
	return func() error {
		for row := range b.Len() {
			stack := b.AppendFrames(nil, row)
			*l = append(*l, visitortest.Text(stack))
		}
		return nil
	}
}

func process(t *testing.T, path string, debugDirs ...string) stackList {
	t.Helper()
	return processAll(t, []string{path}, debugDirs...)
}

func processAll(t *testing.T, paths []string, debugDirs ...string) (stacks stackList) {
	t.Helper()
	cfg, err := config.Parse("chain", []byte("visitors: [unwind, missing-caller, symbolize: {inlines: false}, root-truncation]"))
	if err != nil {
		t.Fatal(err)
	}
	cfg.DebugDirs = debugDirs
	inputs, err := stackmend.Files(paths, cfg)
	if err == nil {
		_, err = stackmend.Process(t.Context(), inputs, cfg, &stacks)
	}
	if err != nil {
		t.Fatal(err)
	}
	return stacks
}
