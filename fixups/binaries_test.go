package fixups_test

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/internal/testenv"
)

// TestLinksInRealBinaries checks the rules that read vtables, relocations and debug information.
func TestLinksInRealBinaries(t *testing.T) {
	tests := []struct {
		name, flags, place, callGraph string
		// debugOnly leaves the binary's debug file in its place.
		debugOnly bool
		// want must match all stacks whose leaf is its first word.
		want string
	}{
		{name: "two methods in the slot call the leaf", place: "put", want: `checksum \[missing caller\] put main`},
		{name: "one method in the slot does", place: "flush", want: `scan Disk::sync flush main`},
		{name: "the same with fixed addresses", flags: "-fno-pie -no-pie", place: "flush", want: `scan Disk::sync flush main`},
		{name: "the same with packed relocations", flags: "-fno-rtti -Wl,-z,pack-relative-relocs", place: "flush", want: `scan Disk::sync flush main`},
		{name: "the C library calls main", place: "main", want: `probe main __libc_start_call_main`},
		{name: "a tail call in a gap", place: "tail", want: `probe dispatch outer main`},
		{name: "a tail call in an unwound stack", place: "tail", callGraph: "dwarf,1024", want: `probe dispatch outer main`},
		{name: "only a debug file", flags: "-g", place: "parse", debugOnly: true, want: `checksum parse main`},
	}
	perf, dir := testenv.Perf(t), t.TempDir()
	if _, err := os.Stat("/usr/lib/debug/.build-id"); err != nil || runtime.GOARCH != "amd64" {
		testenv.Lacks(t, "libc6-dbg on x86-64")
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			app, recording := filepath.Join(dir, "app"+strings.ReplaceAll(test.flags, " ", "")), filepath.Join(t.TempDir(), "perf.data")
			if _, err := os.Stat(app); err != nil {
				testenv.Run(t, "g++", append(strings.Fields(test.flags), "-O2", "-fno-omit-frame-pointer", "-fno-devirtualize", "-o", app, "testdata/links.cc")...)
			}
			if test.callGraph == "" {
				test.callGraph = "fp"
			}
			testenv.Run(t, perf, "record", "-q", "-N", "-e", "cpu-clock:u", "-F", "999", "--call-graph", test.callGraph, "-o", recording, app, test.place)
			var debugDirs []string
			if test.debugOnly {
				debugDirs = []string{t.TempDir()}
				testenv.Run(t, "objcopy", "--only-keep-debug", app, filepath.Join(debugDirs[0], "app.debug"))
				if err := os.Remove(app); err != nil {
					t.Fatal(err)
				}
			}
			leaf, _, _ := strings.Cut(test.want, " ")
			want, inLeaf, matched := regexp.MustCompile("^"+test.want), 0, 0
			stacks := process(t, recording, debugDirs...)
			for _, stack := range stacks {
				if strings.HasPrefix(stack, leaf+" ") {
					inLeaf++
				}
				if want.MatchString(stack) {
					matched++
				}
			}
			// Outside the leaf's loop, a sample may get another answer.
			if matched == 0 || matched < inLeaf*9/10 {
				t.Errorf("%d of %d stacks match %s:\n%s", matched, inLeaf, want, strings.Join(stacks, "\n"))
			}
		})
	}
}

// Each process loads the program at another address, and the second recording has others again.
func TestProcessesAndInputsOfOneProgramGetTheirOwnFrames(t *testing.T) {
	perf, dir := testenv.Perf(t), t.TempDir()
	app, recordings := filepath.Join(dir, "app"), []string{filepath.Join(dir, "a.data"), filepath.Join(dir, "b.data")}
	testenv.Run(t, "g++", "-O2", "-fno-omit-frame-pointer", "-fno-devirtualize", "-o", app, "testdata/links.cc")
	var alone stackList
	for i, places := range []string{"flush flush", "put flush"} {
		testenv.Run(t, perf, "record", "-q", "-N", "-e", "cpu-clock:u", "-F", "999", "-g", "-o", recordings[i],
			"sh", "-c", "for place in "+places+"; do "+app+" $place; done")
		alone = append(alone, process(t, recordings[i])...)
	}
	mended := 0
	for _, stack := range alone {
		if strings.HasPrefix(stack, "scan Disk::sync flush main") {
			mended++
		}
	}
	if inLeaf := strings.Count(strings.Join(alone, "\n"), "scan "); mended == 0 || mended < inLeaf*9/10 {
		t.Errorf("%d of %d stacks have their caller:\n%s", mended, inLeaf, strings.Join(alone, "\n"))
	}
	if together := processAll(t, recordings); !slices.Equal(together, alone) {
		t.Errorf("together, the inputs give\n%s\nand each alone\n%s", strings.Join(together, "\n"), strings.Join(alone, "\n"))
	}
}
