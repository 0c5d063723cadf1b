package cli

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
)

func (s *session) buildWaits() {
	testenv.Run(s, "gcc", "-O2", "-fno-omit-frame-pointer", "-pthread", "-o", s.path("waits"), testenv.Repo("testdata", "programs", "waits.c"))
}

// rows returns the buffer's samples, without their stack bytes.
func (s *session) rows() (rows []samples.Sample) {
	for chunk := range s.open().Chunks {
		var batch samples.Batch
		release, err := chunk(&batch)
		s.check(err)
		for i := range batch.Len() {
			row := batch.Row(i)
			row.StackBytes = nil
			rows = append(rows, row)
		}
		if release != nil {
			release()
		}
	}
	return rows
}

// weightOf sums the lines of folded stacks that match a pattern, or the like lines of waits.c.
func weightOf(lines, pattern string) (weight float64) {
	matches := regexp.MustCompile(pattern).MatchString
	for line := range strings.Lines(lines) {
		if at := strings.LastIndexByte(line, ' '); matches(line[:at]) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
			weight += value
		}
	}
	return weight
}

// expectAbout allows 2%, and some slack for the time in which a busy machine does other things.
func (s *session) expectAbout(what string, got, want float64, slack time.Duration) {
	s.Helper()
	if want == 0 || math.Abs(got-want) > want/50+float64(slack) {
		s.Errorf("%s weighs %v, want %v\n%s%s", what, time.Duration(got), time.Duration(want), s.folded(), &s.stderr)
	}
}

func (s *session) needsKernel() {
	if paranoid, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid"); os.Geteuid() != 0 && string(paranoid) > "1\n" {
		testenv.Lacks(s, "the right to sample the kernel")
	}
}

func (s *session) output(cmd *exec.Cmd) string {
	out, err := cmd.Output()
	s.check(err)
	return string(out)
}

// The program times itself, so these tests hold however busy the machine is.
func TestRecordWall(t *testing.T) {
	s := newSession(t)
	s.needsKernel()
	s.buildWaits()
	timed := s.output(s.recorder("--wall", "./waits", "mixed"))
	folded := s.folded()
	s.expectAbout("the sleep", weightOf(folded, ";main;nap;"), weightOf(timed, "nap"), 0)
	s.expectAbout("the mutex", weightOf(folded, "contender;take_lock;"), weightOf(timed, "take_lock"), 0)
	s.expectAbout("the work", weightOf(folded, ";main;spin"), weightOf(timed, "spin"), 5*time.Millisecond)
	if events := s.open().Source.Events; len(events) != 2 || events[0].Name != "wall" || events[1].Name != "cpu-clock" {
		t.Errorf("the events are %v", events)
	}
	byState := map[string]float64{}
	for _, row := range s.rows() {
		state, _ := row.Labels.Get("state")
		byState[state] += float64(row.Weight)
	}
	s.expectAbout("running", byState["running"], 200e6, 40*time.Millisecond)
	if byState["blocked"] < 1e9 || byState[""] < 150e6 {
		t.Errorf("the states weigh %v", byState)
	}
}

func TestRecordWallOfManySwitches(t *testing.T) {
	s := newSession(t)
	s.needsKernel()
	s.buildWaits()
	timed := s.output(s.recorder("--wall", "./waits", "busy", "1"))
	folded := s.folded()
	// A rare kind of wait may have only its innermost frame.
	asker, napper := weightOf(folded, ";main;asker"), weightOf(folded, "nanosleep")
	if want := weightOf(timed, "asker"); asker < 0.8*want || asker > 1.02*want {
		t.Errorf("the asker weighs %v, want %v\n%s", asker, want, folded)
	}
	s.expectAbout("the napper", napper, weightOf(timed, "napper"), 0)
	if rec := s.open(); rec.SampleCount > 20_000 {
		t.Errorf("%d samples for %v rounds: the waits were not sampled", rec.SampleCount, weightOf(timed, "rounds"))
	}
}

// The second program starts while the recording is thinned, and the third outlasts that.
func TestRecordWallThinsWhileThreadsSwitchOften(t *testing.T) {
	s := newSession(t)
	s.needsKernel()
	s.buildWaits()
	timed := s.output(s.recorder("--wall", "sh", "-c", "./waits busy 0.5; ./waits busy 0.5; sleep 0.8; ./waits mixed"))
	folded := s.folded()
	s.expectAbout("the sleep", weightOf(folded, ";main;nap;"), weightOf(timed, "^nap$"), 0)
	s.expectAbout("the work", weightOf(folded, ";main;spin"), weightOf(timed, "spin"), 15*time.Millisecond)
	var periods []time.Duration
	for _, row := range s.rows() {
		if row.Event == 1 && row.Has&samples.HasTID != 0 {
			periods = append(periods, time.Duration(row.Weight).Round(time.Millisecond))
		}
	}
	want := []time.Duration{time.Millisecond, 20 * time.Millisecond, time.Millisecond}
	if got := slices.Compact(periods); !slices.Equal(got, want) {
		t.Errorf("the clock's periods were %v, want %v", got, want)
	}
}

// startIdle starts a shell whose child has two threads that sleep, and returns the shell's pid.
func (s *session) startIdle() string {
	cmd := exec.CommandContext(s.Context(), "sh", "-c", "./waits idle; true")
	cmd.Dir = s.dir
	input, err := cmd.StdinPipe()
	s.check(err)
	s.check(cmd.Start())
	s.Cleanup(func() { _, _ = input.Close(), cmd.Wait() })
	return strconv.Itoa(cmd.Process.Pid)
}

func TestRecordWallOfSleepingServers(t *testing.T) {
	s := newSession(t)
	s.needsKernel()
	s.buildWaits()
	a, b, c := s.startIdle(), s.startIdle(), s.startIdle()
	byThread, folded := map[int64]float64{}, ""
	// The first attempts may come before they all sleep.
	for attempt := 0; attempt < 20 && (len(byThread) != 9 || weightOf(folded, "pause$") < 3*0.29e9); attempt++ {
		s.check(s.recorder("--wall", "-p", a+","+b, "-p", c, "-p", a, "-d", "0.3").Run())
		clear(byThread)
		for _, row := range s.rows() {
			if row.Event == 0 {
				byThread[row.TID] += float64(row.Weight)
			}
		}
		folded = s.folded()
	}
	var each float64
	for _, weight := range byThread {
		each += weight / 9
	}
	if len(byThread) != 9 || each < 0.3e9 {
		t.Fatalf("the threads weigh %v", byThread)
	}
	for tid, weight := range byThread {
		s.expectAbout(fmt.Sprint("thread ", tid), weight, each, 0)
	}
	s.expectAbout("the sleepers", weightOf(folded, "sleeper;.*pause$"), 3*each, 0)
}

// unprivileged returns a recorder that runs as an ordinary user, who may sample only user space.
func (s *session) unprivileged(args ...string) *exec.Cmd {
	if paranoid, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid"); string(paranoid) != "2\n" {
		s.Skip("needs kernel.perf_event_paranoid=2")
	}
	if _, err := os.Stat(s.path("stackmend")); err != nil {
		testenv.Run(s, "cp", testenv.Program(s, "stackmend"), s.dir)
		s.check(os.Chmod(filepath.Dir(s.dir), 0o755))
		s.check(os.Chmod(s.dir, 0o777))
	}
	cmd := s.recorder(args...)
	cmd.Path = s.path("stackmend")
	if os.Geteuid() == 0 {
		const nobody = 65534
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

func (s *session) expectMessage(want string) {
	s.Helper()
	if !strings.Contains(s.stderr.String(), want) {
		s.Errorf("no word of %q in\n%s", want, &s.stderr)
	}
}

func TestRecordWallWithoutPrivileges(t *testing.T) {
	s := newSession(t)
	s.buildWaits()
	timed := s.output(s.unprivileged("--wall", "./waits", "mixed"))
	s.expectMessage("kernel.perf_event_paranoid")
	if unknown := weightOf(s.folded(), `^\[truncated\];\[unknown\]$`); unknown < 0.98*weightOf(timed, "nap|take_lock") {
		t.Errorf("the waits weigh %v, and took\n%s", unknown, timed)
	}
}

func TestRecordSaysWhyAProgramCannotBeSampled(t *testing.T) {
	s := newSession(t)
	s.buildWaits()
	s.check(os.Chmod(s.path("waits"), 0o111))
	cmd := s.unprivileged("./waits", "brief", "1")
	s.check(cmd.Start())
	s.expectStatus(cmd, 1)
	s.expectMessage("./waits cannot be sampled, as it is execute-only")
}

func TestRecordShowsTheTimeOfShortLivedProcesses(t *testing.T) {
	s := newSession(t)
	s.buildWaits()
	s.check(s.recorder("./waits", "brief", "300").Run())
	s.expectMessage("shows as [not sampled]")
	if total := weightOf(s.folded(), ""); total < 300*330e3 {
		t.Errorf("300 children of 0.33 ms weigh %v", time.Duration(total))
	}
}

func TestRecordSuggestsWallIfTheProgramHardlyRan(t *testing.T) {
	s := newSession(t)
	s.check(s.recorder("sleep", "0.7").Run())
	s.expectMessage("--wall")
	summary, err := exec.CommandContext(t.Context(), "stackmend", "process", s.path("run.buffer"), "-o", s.path("run.pb.gz")).CombinedOutput()
	if err != nil || !strings.Contains(string(summary), "hardly ran") {
		t.Errorf("process says %s (%v)", summary, err)
	}
}
