package record

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/ingest/jit"
)

// runtimeVariables make runtimes announce their generated code. docs/runtimes.md explains each.
var runtimeVariables = []struct {
	name, value string
	// isList marks a variable that holds options. The user's go after ours, and so prevail.
	isList bool
}{
	{"NODE_OPTIONS", "--perf-prof --perf-basic-prof --interpreted-frames-native-stack", true},
	{"JAVA_TOOL_OPTIONS", "-XX:+IgnoreUnrecognizedVMOptions -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions " +
		"-XX:+DumpPerfMapAtExit -XX:-MethodFlushing -XX:-ClassUnloading", true},
	// CPython's jitdump is garbled by a fork, and the recorder copies the code itself.
	{"PYTHONPERFSUPPORT", "1", false},
	{"DOTNET_PerfMapEnabled", "1", false},
	{"DOTNET_PerfMapStubGranularity", "4", false},
}

// The Dart VM reads no variable, so its programs get a flag.
const dartFlag = "--generate-perf-jitdump"

var dartPrograms = []string{"dart", "dartvm"}

// sideFileName matches what the runtimes then write. Its one group that matches is the pid.
var sideFileName = regexp.MustCompile(`^(?:jit-(\d+)(?:\.dump|-.*\.cmts)|perf(?:info)?-(\d+)\.map|isolate-0x[0-9a-f]+-(\d+)-v8\.log)$`)

// announcer has the runtimes of a command announce their code, and cleans up after them.
type announcer struct {
	began time.Time
	// wrappers is a directory of scripts that stand for Dart's programs, or empty.
	wrappers string
	// pids are the recorded processes, and dirs the places that they may have written to.
	pids map[int64]bool
	dirs map[string]bool
}

// newAnnouncer changes a command that has not started.
func newAnnouncer(cmd *exec.Cmd) (*announcer, error) {
	a := &announcer{began: time.Now(), pids: map[int64]bool{}, dirs: map[string]bool{path.Dir(jit.MapPath(0)): true}}
	cmd.Env = os.Environ() // of two values of a variable, the last counts
	for _, v := range runtimeVariables {
		switch own := os.Getenv(v.name); {
		case own == "":
			cmd.Env = append(cmd.Env, v.name+"="+v.value)
		case v.isList:
			cmd.Env = append(cmd.Env, v.name+"="+v.value+" "+own)
		}
	}
	if slices.Contains(dartPrograms, filepath.Base(cmd.Path)) {
		cmd.Args = slices.Insert(slices.Clone(cmd.Args), 1, dartFlag)
	}
	for _, name := range dartPrograms {
		if err := a.wrap(name); err != nil {
			return nil, errors.Join(fmt.Errorf("--runtimes needs a temporary directory: %w", err), a.cleanUp())
		}
	}
	if a.wrappers != "" {
		cmd.Env = append(cmd.Env, "PATH="+a.wrappers+":"+os.Getenv("PATH"))
	}
	return a, nil
}

// wrap makes a script that adds the flag, for children that find one of Dart's programs on PATH.
func (a *announcer) wrap(name string) (err error) {
	program, notFound := exec.LookPath(name)
	if notFound != nil {
		return nil
	}
	if a.wrappers == "" {
		a.wrappers, err = os.MkdirTemp("", "stackmend-runtimes-")
		if err != nil {
			return err
		}
	}
	quoted := "'" + strings.ReplaceAll(program, "'", `'\''`) + "'"
	script := fmt.Appendf(nil, "#!/bin/sh\nexec %s %s \"$@\"\n", quoted, dartFlag)
	return os.WriteFile(filepath.Join(a.wrappers, name), script, 0o700)
}

// note learns from a mapping who may write files, and where. Node writes to its working directory.
func (a *announcer) note(m *codeindex.Mapping) {
	if jit.IsDump(m.Path) {
		a.dirs[path.Dir(m.Path)] = true
	}
	if jit.IsDump(m.Path) || !m.HasFile() {
		a.pids[m.PID] = true
	}
}

// noteFork counts a runtime's child as a runtime.
func (a *announcer) noteFork(f codeindex.Fork) {
	if a.pids[f.ParentPID] {
		a.pids[f.PID] = true
	}
}

// cleanUp removes the files that bear the pid of a recorded runtime, and were written meanwhile.
func (a *announcer) cleanUp() error {
	const coarsestFileTime = 2 * time.Second
	err := os.RemoveAll(a.wrappers)
	for dir := range a.dirs {
		entries, _ := os.ReadDir(dir) // it may be gone, or lie in a container
		for _, entry := range entries {
			match := sideFileName.FindStringSubmatch(entry.Name())
			if match == nil {
				continue
			}
			pid, _ := strconv.ParseInt(strings.Join(match[1:], ""), 10, 64)
			info, gone := entry.Info()
			if gone == nil && a.pids[pid] && info.Mode().IsRegular() && info.ModTime().After(a.began.Add(-coarsestFileTime)) {
				err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
			}
		}
	}
	return err
}
