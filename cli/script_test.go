package cli

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stackmend/stackmend/visitors"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"stackmend": func() { Main() },
		"withroot": func() {
			Main(visitors.Definition{Name: "add-root", Doc: "Adds a root.", New: func() visitors.Visitor { return new(addRoot) }})
		},
	})
}

// addRoot is the visitor of a user's own command line.
type addRoot struct {
	Name string `yaml:"name"`
}

func (v *addRoot) Steps(*visitors.Input) []visitors.Step {
	return []visitors.Step{{Stack: func(s *visitors.Stack) {
		s.Insert(len(s.Frames), v.Name)
		s.Count("added a root")
	}}}
}

// TestScripts runs the user stories in testdata/script.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/script",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "files": files, "cat": cat},
	})
}

// exits runs a command and checks its exit status: exits 2 stackmend process.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// files checks how many files match a pattern: files 2 out/*.folded.
func files(ts *testscript.TestScript, _ bool, args []string) {
	paths, err := filepath.Glob(ts.MkAbs(args[1]))
	ts.Check(err)
	if strconv.Itoa(len(paths)) != args[0] {
		ts.Fatalf("found %q, want %s", paths, args[0])
	}
}

// cat prints the files that match a pattern.
func cat(ts *testscript.TestScript, _ bool, args []string) {
	paths, err := filepath.Glob(ts.MkAbs(args[0]))
	ts.Check(err)
	for _, path := range paths {
		fmt.Fprint(ts.Stdout(), ts.ReadFile(path))
	}
}
