//go:build linux

package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
)

// recorder is one way to record a workload, or to leave it alone.
type recorder struct {
	name string
	// command lacks what to record. It is empty for no recorder.
	command []string
}

// ourBuffer is where stackmend's recordings go, in the benchmark's directory.
const ourBuffer = "cost.buffer"

var unrecorded = recorder{name: "none"}

func ours(stackmend, name, flags string) recorder {
	return recorder{name, slices.Concat([]string{stackmend, "record", "-q", "-o", ourBuffer}, strings.Fields(flags))}
}

func perf(name, flags string) recorder {
	return recorder{name, strings.Fields("perf record -qNB --no-bpf-event -o cost.data --call-graph dwarf -e cpu-clock " + flags)}
}

// perfOfWaits takes the same stacks as --wall.
var perfOfWaits = perf("perf, DWARF with switches", "-F 999 -e context-switches/period=1/ --switch-events")

// running returns the command that records another.
func (r recorder) running(command ...string) []string {
	if r.command == nil {
		return command
	}
	return slices.Concat(r.command, []string{"--"}, command)
}

// contest measures a workload's speed under each recorder, the first of which is none, and prints
// how much of it each costs. They take turns, so that a drift in the machine hits all alike.
func contest(table io.Writer, title string, recorders []recorder, speedUnder func(recorder) (float64, error)) error {
	losses := make([][]float64, len(recorders))
	for range *rounds {
		var fullSpeed float64
		for i, r := range recorders {
			speed, err := speedUnder(r)
			if err != nil {
				return err
			}
			fullSpeed = cmp.Or(fullSpeed, speed)
			losses[i] = append(losses[i], 100-100*speed/fullSpeed)
		}
	}
	fmt.Fprintf(table, "\n%s\tmedian loss\tmiddle half of the rounds\n", title)
	for i := 1; i < len(recorders); i++ {
		l, quarter := slices.Sorted(slices.Values(losses[i])), *rounds/4
		fmt.Fprintf(table, "%s\t%.1f%%\t%.1f%% to %.1f%%\n", recorders[i].name, l[len(l)/2], l[quarter], l[len(l)-1-quarter])
	}
	return nil
}
