package record

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/ingest/jit"
)

// The values that suit most programs.
const (
	DefaultFrequency = 999
	DefaultStackSize = 32 << 10
)

const wordSize = 8

// maxStackSize leaves room for a sample's other fields in a record, whose size has 16 bits.
const maxStackSize = 63 << 10

// Options say what to record, and how.
type Options struct {
	// Command is a program to run, with its arguments. It gets this process's standard streams.
	Command []string
	// PIDs are running processes, to record with their descendants in place of a command.
	PIDs []int
	// Wall also records where threads wait.
	Wall bool
	// Runtimes has the runtimes that Command starts announce their code, and removes their files.
	Runtimes bool
	// Frequency is in samples per second that a thread runs.
	Frequency int
	// StackSize is how many bytes of the stack the kernel copies for a sample.
	StackSize int
	// Duration, unless zero, ends the recording. A command then gets SIGTERM.
	Duration time.Duration
	// Embed, if set, stores every sampled binary in the buffer, with the debug file that it finds.
	Embed *objfile.Library
	// JIT may name the files that announce generated code.
	JIT jit.Options
}

// Check refuses options that make no sense.
func (o *Options) Check() error {
	const maxFrequency = 100_000 // the kernel's timer fires no faster
	switch {
	case (len(o.Command) == 0) == (len(o.PIDs) == 0):
		return errors.New("give either a command or the pid of a running process")
	case len(o.PIDs) > 0 && slices.Min(o.PIDs) <= 0:
		return fmt.Errorf("%d is no pid", slices.Min(o.PIDs))
	case o.Runtimes && len(o.PIDs) > 0:
		return errors.New("--runtimes needs a command: a runtime that is running cannot be told to announce its code")
	case o.Frequency < 1 || o.Frequency > maxFrequency:
		return fmt.Errorf("the frequency must be from 1 to %d", maxFrequency)
	case o.StackSize < wordSize || o.StackSize > maxStackSize:
		return fmt.Errorf("the stack size must be from %d to %d", wordSize, maxStackSize)
	case o.Duration < 0:
		return errors.New("the duration is negative")
	}
	return nil
}

// Result tells how a recording went.
type Result struct {
	Samples int64
	// LostSamples and LostRecords count what the kernel had no room for. The latter are mappings,
	// forks, names and context switches.
	LostSamples, LostRecords int64
	// ExitStatus is the command's, as a shell would give it. It is 0 if Duration ended it.
	ExitStatus int
	// Hint is advice for a program that hardly ran, or empty.
	Hint     string
	Warnings []string
}

// StartError says that the command could not be run.
type StartError struct{ Err error }

func (e StartError) Error() string { return e.Err.Error() }
func (e StartError) Unwrap() error { return e.Err }
