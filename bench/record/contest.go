//go:build linux

package main

import (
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
	speeds := make([][]float64, len(recorders))
	for range *rounds {
		for i, r := range recorders {
			speed, err := speedUnder(r)
			if err != nil {
				return err
			}
			speeds[i] = append(speeds[i], speed)
		}
	}
	fmt.Fprintf(table, "\n%s\tmedian\tbest\tloss of the median\tloss of the best\n", title)
	for i, r := range recorders {
		slices.Sort(speeds[i])
		median, best := speeds[i][*rounds/2], speeds[i][*rounds-1]
		fmt.Fprintf(table, "%s\t%.5g\t%.5g\t%.1f%%\t%.1f%%\n", r.name, median, best,
			100-100*median/speeds[0][*rounds/2], 100-100*best/speeds[0][*rounds-1])
	}
	return nil
}
