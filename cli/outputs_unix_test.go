//go:build unix

package cli

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/internal/testenv"
)

const earlierResult = "an earlier result"

// overwriting runs a test for each command and kind of output, in a directory that holds an
// earlier result. Whatever the test does, that must be all that is left.
func overwriting(t *testing.T, test func(t *testing.T, args []string)) {
	for name, command := range map[string]string{
		"a.pb.gz": "process", "a.arrow": "process", "a.parquet": "process", "a.folded": "process", "a.buffer": "pack", "a.jsonl": "pack",
	} {
		t.Run(name, func(t *testing.T) {
			output := filepath.Join(t.TempDir(), name)
			if err := os.WriteFile(output, []byte(earlierResult), 0o600); err != nil {
				t.Fatal(err)
			}
			test(t, []string{command, "-", "-o", output})
			left, _ := os.ReadDir(filepath.Dir(output))
			if content, _ := os.ReadFile(output); len(left) != 1 || string(content) != earlierResult {
				t.Errorf("left %v, and the output holds %.40q", left, content)
			}
		})
	}
}

func TestAFailedWriteKeepsTheEarlierResult(t *testing.T) {
	overwriting(t, func(t *testing.T, args []string) {
		input, err := os.ReadFile("demo.jsonl")
		if err != nil {
			t.Fatal(err)
		}
		// To a writer, the limit on a file's size is like a full disk.
		cmd := exec.CommandContext(t.Context(), testenv.Program(t, "sh"), append([]string{"-c", `ulimit -f 1 && exec stackmend "$@"`, "sh"}, args...)...)
		cmd.Stdin = bytes.NewReader(input)
		out, _ := cmd.CombinedOutput()
		if want := args[len(args)-1] + ": file too large"; cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), want) {
			t.Errorf("ended with %v and %q, want status 1 and %q", cmd.ProcessState, out, want)
		}
	})
}

func TestAnInterruptKeepsTheEarlierResult(t *testing.T) {
	overwriting(t, func(t *testing.T, args []string) {
		cmd := exec.CommandContext(t.Context(), "stackmend", args...)
		input, _ := cmd.StdinPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		// No pipe holds this much, so the command is at work when the write returns.
		_, _ = input.Write(bytes.Repeat([]byte("\n"), 2<<20))
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
		if cmd.ProcessState.ExitCode() != 130 {
			t.Errorf("ended with %v, want status 130", cmd.ProcessState)
		}
	})
}
