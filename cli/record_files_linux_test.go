package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/internal/testenv"
)

func TestRecordLosesNoSamplesToAnExport(t *testing.T) {
	s := newSession(t)
	record := func(temporary string, args ...string) {
		cmd := exec.CommandContext(t.Context(), "stackmend", append([]string{"record"}, args...)...)
		cmd.Dir, cmd.Env, cmd.Stderr = s.dir, append(os.Environ(), "TMPDIR="+temporary), &s.stderr
		if cmd.Run() == nil {
			t.Errorf("%s succeeded", cmd)
		}
	}
	s.check(os.Mkdir(s.path("out"), 0o700))
	s.buildGraph()
	record(s.dir, "-o", "out/run.pb.gz", "sh", "-c", "./graph 0.5; rm -r out")
	left, _ := filepath.Glob(s.path("stackmend-*.buffer"))
	if len(left) != 1 {
		t.Fatalf("left %v\n%s", left, &s.stderr)
	}
	s.expectMessage("the raw samples are in " + left[0])

	s.check(os.Rename(left[0], s.path("recording.pb.gz")))
	record(s.dir, "-o", "recording.pb.gz", "touch", "ran")
	record(s.path("missing"), "-o", "run.pb.gz", "touch", "ran")
	if _, err := os.Stat(s.path("ran")); err == nil {
		t.Error("a command ran although its samples could not be exported")
	}
	s.check(os.Rename(s.path("recording.pb.gz"), s.path("run.buffer")))
	s.expectGraph()
}

func TestEmbeddedBinariesTravel(t *testing.T) {
	for name, recordWith := range map[string]func(*session){
		"record": func(s *session) { s.check(s.recorder("--embed", s.path("graph"), "0.3").Run()) },
		"pack": func(s *session) {
			testenv.Run(s, "perf", "record", "-qN", "--no-bpf-event", "-e", "cpu-clock", "-F", "999", "--call-graph", "dwarf", "-o", s.path("perf.data"), s.path("graph"), "0.3")
			testenv.Run(s, "stackmend", "pack", "--embed", s.path("perf.data"), "-o", s.path("run.buffer"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t)
			s.buildGraph()
			testenv.Run(t, "objcopy", "--only-keep-debug", s.path("graph"), s.path("graph.debug"))
			testenv.Run(t, "objcopy", "--strip-all", "--add-gnu-debuglink="+s.path("graph.debug"), s.path("graph"))
			recordWith(s)
			here := s.folded()
			s.check(os.Remove(s.path("graph")))
			s.check(os.Remove(s.path("graph.debug")))
			if there := s.folded(); there != here || !strings.Contains(there, ";run;checksums") {
				t.Errorf("without the files:\n%s\nwith them:\n%s", there, here)
			}
			var paths []string
			for _, file := range s.open().Log.Files {
				paths = append(paths, filepath.Base(file.Path))
			}
			slices.Sort(paths)
			if !slices.Contains(paths, "libc.so.6") || len(slices.Compact(slices.Clone(paths))) != len(paths) {
				t.Errorf("embedded %q", paths)
			}
		})
	}
}

func TestRecordRuntimes(t *testing.T) {
	s := newSession(t)
	testenv.Program(t, "node")
	cmd := s.recorder("--runtimes", "sh", "-c", `echo "$NODE_OPTIONS" "$DOTNET_PerfMapEnabled"; node --no-turbo-inlining "$0" 0.3`,
		testenv.Repo("testdata", "programs", "graph.js"))
	cmd.Env = append(os.Environ(), "NODE_OPTIONS=--no-warnings", "DOTNET_PerfMapEnabled=3")
	if out := s.output(cmd); !strings.Contains(out, " --no-warnings 3\n") {
		t.Errorf("the user's variables became %s", out)
	}
	if entries, _ := os.ReadDir(s.dir); len(entries) != 1 {
		t.Errorf("left %v", entries)
	}
	if !strings.Contains(s.folded(), ";run;checksums;mix ") {
		t.Errorf("the generated code has no names\n%s", &s.stderr)
	}
}
