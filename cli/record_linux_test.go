package cli

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/testenv"
)

// session is a directory in which to run the recorder for real.
type session struct {
	*testing.T
	dir    string
	stderr bytes.Buffer
}

func newSession(t *testing.T) *session {
	testenv.Perf(t)
	t.Parallel()
	return &session{T: t, dir: t.TempDir()}
}

func (s *session) path(name string) string { return filepath.Join(s.dir, name) }

func (s *session) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatalf("%v\n%s", err, &s.stderr)
	}
}

// buildGraph builds the program whose call graph is known, as ./graph.
func (s *session) buildGraph() {
	testenv.Run(s, "gcc", "-O2", "-fno-omit-frame-pointer", "-pthread", "-o", s.path("graph"), testenv.Repo("testdata", "programs", "graph.c"))
}

// recorder returns the command, in a session of its own, so with no terminal.
func (s *session) recorder(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.Context(), "stackmend", append([]string{"record", "-o", "run.buffer"}, args...)...)
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = s.dir, &s.stderr, &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = time.Second
	return cmd
}

// inContainer returns the command that runs a script with mounts and pids of its own.
func (s *session) inContainer(script string) []string {
	unshare, flags := testenv.Program(s, "unshare"), []string{"--map-root-user", "--mount", "--pid", "--fork"}
	if exec.CommandContext(s.Context(), unshare, append(flags, "true")...).Run() != nil {
		s.Skip("needs the right to make namespaces")
	}
	return slices.Concat([]string{unshare}, flags, []string{"sh", "-c", script})
}

// start starts a recorder, and returns its command's output once that has a first line.
func (s *session) start(cmd *exec.Cmd) *bufio.Reader {
	pipe, err := cmd.StdoutPipe()
	s.check(err)
	s.check(cmd.Start())
	s.Cleanup(func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })
	out := bufio.NewReader(pipe)
	_, err = out.ReadString('\n')
	s.check(err)
	return out
}

func (s *session) expectStatus(cmd *exec.Cmd, want int) {
	s.Helper()
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != want {
		s.Errorf("ended with %v, want status %d\n%s", cmd.ProcessState, want, &s.stderr)
	}
}

func (s *session) open() *ingest.Recording {
	rec, err := stackmend.Open(s.path("run.buffer"), config.Default())
	s.check(err)
	s.Cleanup(func() { _ = rec.Close() })
	return rec
}

func (s *session) awaitSamples() {
	for {
		if rec, err := stackmend.Open(s.path("run.buffer"), config.Default()); err == nil && rec.Close() == nil && rec.SampleCount > 50 {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func (s *session) folded() string {
	return testenv.Run(s, "stackmend", "process", s.path("run.buffer"), "-o", "-", "--format", "folded")
}

// expectGraph checks that all of the program's stacks follow its call graph, up to the root.
func (s *session) expectGraph() {
	s.Helper()
	whole := regexp.MustCompile(`(main|worker);run(;checksums(;mix|;rotate)?|;geometry(;clamp|;area(;square)?)?|(;descend)+(;mix)?|;records(;clamp|;build|;label)?)?$`)
	own := regexp.MustCompile(`^(.*\b(run|checksums|mix|rotate|geometry|clamp|area|square|descend|records|build|label))[; ]`)
	leaves := map[string]bool{}
	for line := range strings.Lines(s.folded()) {
		if match := own.FindStringSubmatch(line); match != nil {
			leaves[match[2]] = true
			if !whole.MatchString(match[1]) || strings.Contains(line, "[truncated]") || strings.Contains(line, "[missing") {
				s.Errorf("impossible or broken stack: %s", line)
			}
		}
	}
	if len(leaves) < 4 {
		s.Errorf("only %v were sampled", leaves)
	}
}

func TestRecordFollowsChildrenAndThreads(t *testing.T) {
	s := newSession(t)
	s.buildGraph()
	s.check(os.WriteFile(s.path("run.buffer"), nil, 0o644))
	s.check(s.recorder("sh", "-c", "./graph 0.6; true").Run())
	s.expectGraph()
	info, err := os.Stat(s.path("run.buffer"))
	s.check(err)
	rec := s.open()
	if rec.SampleCount < 300 || info.Size()/rec.SampleCount > 800 || info.Mode() != 0o600 || len(rec.Warnings) > 0 {
		t.Errorf("%d samples in %d bytes of mode %v, with warnings %q", rec.SampleCount, info.Size(), info.Mode(), rec.Warnings)
	}
	embeds := func(prefix string) bool {
		return slices.ContainsFunc(rec.Log.Files, func(f codeindex.EmbeddedFile) bool { return strings.HasPrefix(f.Path, prefix) })
	}
	if !embeds("[vdso]") || embeds("/") || os.Geteuid() == 0 && !embeds("[kernel.kallsyms]") {
		t.Errorf("the buffer should hold the vDSO, kernel symbols and no binary; it has %d files", len(rec.Log.Files))
	}
}

func TestRecordAttachesToAllThreads(t *testing.T) {
	s := newSession(t)
	s.buildGraph()
	graph := exec.CommandContext(t.Context(), s.path("graph"), "600")
	s.check(graph.Start())
	t.Cleanup(func() { _ = graph.Wait() })
	for threads := []os.DirEntry(nil); len(threads) < 2; time.Sleep(time.Millisecond) {
		threads, _ = os.ReadDir(fmt.Sprintf("/proc/%d/task", graph.Process.Pid))
	}
	cmd := s.recorder("-p", fmt.Sprint(graph.Process.Pid))
	s.check(cmd.Start())
	s.awaitSamples()
	s.check(cmd.Process.Signal(os.Interrupt))
	s.expectStatus(cmd, 0)
	s.check(graph.Process.Signal(syscall.Signal(0))) // it lives on
	s.expectGraph()
	if folded := s.folded(); !strings.Contains(folded, "main;run") || !strings.Contains(folded, "worker;run") {
		t.Errorf("a thread is missing:\n%s", folded)
	}

	s.check(os.Remove(s.path("run.buffer")))
	cmd = s.recorder("-p", fmt.Sprint(graph.Process.Pid))
	s.check(cmd.Start())
	s.awaitSamples()
	s.check(graph.Process.Kill())
	s.expectStatus(cmd, 0) // the recording ends with the process
}

const spin = "echo ready; while :; do :; done"

func TestRecordPassesStreamsAndStatusOn(t *testing.T) {
	s := newSession(t)
	cmd := s.recorder("sh", "-c", "cat; exit 3")
	cmd.Stdin = strings.NewReader("some text")
	if out, _ := cmd.Output(); string(out) != "some text" {
		t.Errorf("the command wrote %q", out)
	}
	s.expectStatus(cmd, 3)
}

func TestRecordThatCannotBeginLeavesAnEarlierOne(t *testing.T) {
	s := newSession(t)
	s.check(os.WriteFile(s.path("run.buffer"), []byte("earlier"), 0o600))
	for status, args := range map[int][]string{127: {"./missing"}, 126: {"/dev/null"}, 1: {"-p", "2147483647"}} {
		cmd := s.recorder(args...)
		s.check(cmd.Start())
		s.expectStatus(cmd, status)
	}
	entries, _ := os.ReadDir(s.dir)
	if kept, _ := os.ReadFile(s.path("run.buffer")); string(kept) != "earlier" || len(entries) != 1 {
		t.Errorf("left %v, and %q in the buffer", entries, kept)
	}
}

func TestRecordAndProcessInOneStep(t *testing.T) {
	s := newSession(t)
	s.check(s.recorder("-o", "run.folded", "--duration", "0.5", "sh", "-c", spin).Run())
	if folded, _ := os.ReadFile(s.path("run.folded")); len(folded) == 0 || string(folded) != s.folded() {
		t.Errorf("the export is not that of the buffer:\n%s", folded)
	}
	testenv.Run(t, "stackmend", "record", "-o", s.path("alone.pb.gz"), "-d", "500ms", "sh", "-c", spin)
	_, err := os.Stat(s.path("alone.pb.gz"))
	s.check(err)
}

func TestRecordOnAFullDiskLetsTheCommandFinish(t *testing.T) {
	s := newSession(t)
	s.check(os.Symlink("/dev/full", s.path("run.buffer")))
	cmd := s.recorder("sh", "-c", "sleep 0.3; echo done")
	if out, _ := cmd.Output(); string(out) != "done\n" || !strings.Contains(s.stderr.String(), "no space left") {
		t.Errorf("the command wrote %q\n%s", out, &s.stderr)
	}
	s.expectStatus(cmd, 1)
}

func TestRecordPassesSignalsOn(t *testing.T) {
	for _, test := range []struct {
		name   string
		signal syscall.Signal
		script string
		status int
	}{
		{"interrupted", syscall.SIGINT, spin, 130},
		{"terminated, with a handler", syscall.SIGTERM, "trap 'exit 7' TERM; " + spin, 7},
		{"hung up", syscall.SIGHUP, spin, 129},
		{"a signal of the user's", syscall.SIGUSR1, "trap 'exit 9' USR1; " + spin, 9},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newSession(t)
			cmd := s.recorder("sh", "-c", test.script)
			s.start(cmd)
			s.check(cmd.Process.Signal(test.signal))
			s.expectStatus(cmd, test.status)
			if rec := s.open(); len(rec.Warnings) > 0 || rec.Log.Host.RecordedAt == 0 {
				t.Errorf("the buffer is unfinished: %q", rec.Warnings)
			}
		})
	}
}

func TestRecordLeavesTheTerminalToTheCommand(t *testing.T) {
	s := newSession(t)
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	s.check(err)
	defer keyboard.Close()
	s.check(unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	s.check(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	s.check(err)
	defer terminal.Close()

	// The pause gives a second SIGINT the time to arrive.
	cmd := s.recorder("sh", "-c", `n=0; trap 'n=$((n+1))' INT; read line </dev/tty; echo; while [ $n = 0 ]; do :; done; sleep 0.5; echo $line $n`)
	cmd.Stdin, cmd.SysProcAttr.Setctty = terminal, true
	_, _ = keyboard.WriteString("typed\n")
	out := s.start(cmd)
	_, _ = keyboard.WriteString("\x03")
	if rest, _ := io.ReadAll(out); string(rest) != "typed 1\n" {
		t.Errorf("the command saw %q, want the line and one interrupt", rest)
	}
	s.expectStatus(cmd, 0)
}

func TestRecordSurvivesAKill(t *testing.T) {
	s := newSession(t)
	s.buildGraph()
	cmd := s.recorder("sh", "-c", "echo; exec ./graph 600")
	s.start(cmd)
	s.awaitSamples()
	s.check(cmd.Process.Kill())
	s.expectStatus(cmd, -1)
	s.expectGraph()
}

func TestRecordCountsWhatIsLost(t *testing.T) {
	s := newSession(t)
	s.buildGraph()
	cmd := s.recorder("sh", "-c", "echo; read go; ./graph 1; echo")
	goAhead, err := cmd.StdinPipe()
	s.check(err)
	out := s.start(cmd)
	s.check(cmd.Process.Signal(syscall.SIGSTOP))
	s.check(goAhead.Close())
	_, _ = out.ReadString('\n')
	s.check(cmd.Process.Signal(syscall.SIGCONT))
	s.expectStatus(cmd, 0)
	rec := s.open()
	if all := rec.SampleCount + rec.Source.LostSamples; rec.Source.LostSamples == 0 || all < 800 || !strings.Contains(s.stderr.String(), "lost") {
		t.Errorf("%d samples and %d lost in a second\n%s", rec.SampleCount, rec.Source.LostSamples, &s.stderr)
	}
}

func TestRecordKeepsBinariesThatWillNotBeFound(t *testing.T) {
	t.Run("deleted", func(t *testing.T) {
		s := newSession(t)
		s.buildGraph()
		s.check(s.recorder("sh", "-c", "./graph 0.5; rm graph").Run())
		s.expectGraph()
	})
	t.Run("in another mount namespace, at the path of another binary", func(t *testing.T) {
		s := newSession(t)
		s.buildGraph()
		testenv.Run(t, "cp", testenv.Program(t, "sh"), s.path("app"))
		script := `./app -c 'i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done'; mount --bind graph app && ./app 0.5`
		s.check(s.recorder(s.inContainer(script)...).Run())
		s.expectGraph()
	})
}

func TestRecordEmbedsGeneratedCode(t *testing.T) {
	for _, test := range []struct {
		name, flag  string
		inContainer bool
	}{
		{"a jitdump", "--perf-prof", false},
		{"a jitdump that ends with its container", "--perf-prof", true},
		{"a perf map that ends with its container", "--perf-basic-prof", true},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newSession(t)
			testenv.Program(t, "node")
			script := "node --no-turbo-inlining " + test.flag + " - 0.4"
			command := []string{"sh", "-c", script}
			if test.inContainer {
				command = s.inContainer("mount -t tmpfs tmp /tmp && cd /tmp && " + script)
			}
			program, err := os.ReadFile(testenv.Repo("testdata", "programs", "graph.js"))
			s.check(err)
			cmd := s.recorder(command...)
			cmd.Stdin = bytes.NewReader(program)
			s.check(cmd.Run())
			dumps, _ := filepath.Glob(s.path("jit-*.dump"))
			for _, dump := range dumps {
				s.check(os.Remove(dump))
			}
			if !strings.Contains(s.folded(), ";run;checksums;mix ") {
				t.Errorf("the generated code has no names\n%s", &s.stderr)
			}
		})
	}
}

func TestRecordWithoutPrivileges(t *testing.T) {
	s := newSession(t)
	s.buildGraph()
	s.check(s.unprivileged("./graph", "0.5").Run())
	s.expectGraph()
	if !strings.Contains(s.stderr.String(), "user space only") {
		t.Errorf("no word of the kernel: %s", &s.stderr)
	}
	if os.Geteuid() == 0 {
		if s.unprivileged("-p", fmt.Sprint(os.Getpid())).Run() == nil || !strings.Contains(s.stderr.String(), "run as the user that process") {
			t.Errorf("another user's process was not refused: %s", &s.stderr)
		}
	}
}
