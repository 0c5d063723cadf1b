// Package testenv finds what tests need from outside the repository.
package testenv

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Lacks skips the test on a user's machine, and fails it in CI, which must have everything.
func Lacks(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI lacks %s", what)
	}
	t.Skipf("needs %s", what)
}

// Program returns the path of a program on PATH, or calls [Lacks].
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Lacks(t, name)
	}
	return path
}

// Run runs a program on PATH and returns its standard output. The test fails if the program does.
func Run(t testing.TB, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), Program(t, name), args...)
	cmd.Env = append(os.Environ(), "DEBUGINFOD_URLS=")
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, exit.Stderr)
	} else if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

// Python runs a script that needs the given module, and returns its standard output.
func Python(t testing.TB, module, script string, args ...string) string {
	t.Helper()
	if exec.CommandContext(t.Context(), Program(t, "python3"), "-c", "import "+module).Run() != nil {
		Lacks(t, "the Python module "+module)
	}
	return Run(t, "python3", append([]string{"-c", script}, args...)...)
}

// Perf returns the path of a perf that may record, or calls [Lacks].
func Perf(t testing.TB) string {
	t.Helper()
	perf := Program(t, "perf")
	if exec.CommandContext(t.Context(), perf, "stat", "-e", "cpu-clock", "true").Run() != nil {
		Lacks(t, "the right to use perf")
	}
	return perf
}

// Repo returns a path below the repository's root.
func Repo(elem ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(file), "..", ".."}, elem...)...)
}

// Public returns a path in the collection of other projects' recordings, which lies beside the
// repository, and skips the test if there is none.
func Public(t testing.TB, elem ...string) string {
	t.Helper()
	path := Repo(append([]string{"..", "shared", "public"}, elem...)...)
	if _, err := os.Stat(path); err != nil {
		t.Skip("needs the public recordings")
	}
	return path
}

// RemoveSideFiles removes what the runtime of a process leaves in /tmp, when the test ends.
func RemoveSideFiles(t testing.TB, pid string) {
	t.Cleanup(func() {
		for _, pattern := range []string{"perf-" + pid + ".map", "jit-" + pid + ".dump", "jit-" + pid + "-*.cmts"} {
			paths, _ := filepath.Glob("/tmp/" + pattern)
			for _, path := range paths {
				_ = os.Remove(path)
			}
		}
	})
}
