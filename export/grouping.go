package export

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stackmend/stackmend/samples"
)

// grouping says what keeps samples apart, besides their stacks and events.
type grouping struct {
	source, process, thread bool
	ids                     samples.Field
	allLabels               bool
	labelKeys               []string
}

const allIDs = samples.HasPID | samples.HasTID | samples.HasCPU

func parseGrouping(columns []string) (g grouping, err error) {
	for _, column := range columns {
		switch column = strings.TrimSpace(column); column {
		case "stack", "stack_id", "event", "unit":
		case "source":
			g.source = true
		case "process":
			g.process = true
		case "thread":
			g.thread = true
		case "pid":
			g.ids |= samples.HasPID
		case "tid":
			g.ids |= samples.HasTID
		case "cpu":
			g.ids |= samples.HasCPU
		case "labels":
			g.allLabels = true
		default:
			key, ok := strings.CutPrefix(column, "labels.")
			if !ok || key == "" {
				return g, fmt.Errorf("cannot group by %q; choose from stack, source, process, thread, pid, tid, cpu, labels and labels.KEY", column)
			}
			g.labelKeys = append(g.labelKeys, key)
		}
	}
	return g, nil
}

// group holds what a grouping keeps of a sample. The rest is zero.
type group struct {
	event                   *event
	source, process, thread string
	has                     samples.Field
	pid, tid, cpu           int64
	labels                  samples.Labels
}

// of returns a row's group, but for its event.
func (g *grouping) of(b *samples.Batch, row int) (of group) {
	if g.source {
		of.source = b.Source.Name
	}
	if names := b.Names[row]; names != nil {
		if g.process {
			of.process = names.Process
		}
		if g.thread {
			of.thread = names.Thread
		}
	}
	of.has = b.Has[row] & g.ids
	if of.has&samples.HasPID != 0 {
		of.pid = b.PID[row]
	}
	if of.has&samples.HasTID != 0 {
		of.tid = b.TID[row]
	}
	if of.has&samples.HasCPU != 0 {
		of.cpu = b.CPU[row]
	}
	if g.allLabels {
		of.labels = b.Labels.At(row)
	} else if g.labelKeys != nil {
		pairs := maps.Collect(b.Labels.At(row).All())
		maps.DeleteFunc(pairs, func(key, _ string) bool { return !slices.Contains(g.labelKeys, key) })
		of.labels = samples.NewLabels(pairs)
	}
	return of
}

// same reports cheaply that two rows are sure to have the same group and event.
func (g *grouping) same(b *samples.Batch, i, j int) bool {
	return b.Event[i] == b.Event[j] && b.Names[i] == b.Names[j] && b.Labels.At(i) == b.Labels.At(j) &&
		(g.ids == 0 || b.Has[i] == b.Has[j] && b.PID[i] == b.PID[j] && b.TID[i] == b.TID[j] && b.CPU[i] == b.CPU[j])
}

// pairs yields the group's values as text, widest first. A label hides a column of its name.
func (g *group) pairs() iter.Seq2[string, string] {
	id := func(field samples.Field, value int64) string {
		if g.has&field == 0 {
			return ""
		}
		return strconv.FormatInt(value, 10)
	}
	return func(yield func(key, value string) bool) {
		for _, column := range [...][2]string{
			{"source", g.source}, {"process", g.process}, {"pid", id(samples.HasPID, g.pid)},
			{"thread", g.thread}, {"tid", id(samples.HasTID, g.tid)}, {"cpu", id(samples.HasCPU, g.cpu)},
		} {
			if _, hidden := g.labels.Get(column[0]); column[1] != "" && !hidden && !yield(column[0], column[1]) {
				return
			}
		}
		g.labels.All()(yield)
	}
}
