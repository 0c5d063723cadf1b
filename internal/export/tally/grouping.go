package tally

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stackmend/stackmend/internal/validtext"
	"github.com/stackmend/stackmend/samples"
)

// Grouping says what keeps samples apart, besides their stacks and events.
type Grouping struct {
	Source, Host, Process, Thread bool
	// IDs is a subset of [AllIDs].
	IDs       samples.Field
	AllLabels bool
	LabelKeys []string
}

// AllIDs are the numbers that samples can be grouped by.
const AllIDs = samples.HasPID | samples.HasTID | samples.HasCPU

// ParseGrouping reads the columns of --group-by.
func ParseGrouping(columns []string) (g Grouping, err error) {
	for _, column := range columns {
		column = strings.TrimSpace(column)
		switch column {
		case "stack", "stack_id", "event", "unit":
		case "source":
			g.Source = true
		case "host":
			g.Host = true
		case "process":
			g.Process = true
		case "thread":
			g.Thread = true
		case "pid":
			g.IDs |= samples.HasPID
		case "tid":
			g.IDs |= samples.HasTID
		case "cpu":
			g.IDs |= samples.HasCPU
		case "labels":
			g.AllLabels = true
		default:
			key, ok := strings.CutPrefix(column, "labels.")
			if !ok || key == "" {
				return g, fmt.Errorf("cannot group by %q; choose from stack, source, host, process, thread, pid, tid, cpu, labels and labels.KEY", column)
			}
			g.LabelKeys = append(g.LabelKeys, key)
		}
	}
	return g, nil
}

// Group holds what a grouping keeps of a sample. The rest is zero. Its texts are valid UTF-8.
type Group struct {
	Event                         *Event
	Source, Host, Process, Thread string
	Has                           samples.Field
	PID, TID, CPU                 int64
	Labels                        samples.Labels
}

// Of returns a row's group, but for its event.
func (g *Grouping) Of(b *samples.Batch, row int) (of Group) {
	if g.Source {
		of.Source = validtext.String(b.Source.Name)
	}
	if g.Host {
		of.Host = validtext.String(b.Source.Host)
	}
	if names := b.Names[row]; names != nil {
		if g.Process {
			of.Process = validtext.String(names.Process)
		}
		if g.Thread {
			of.Thread = validtext.String(names.Thread)
		}
	}
	of.Has = b.Has[row] & g.IDs
	if of.Has&samples.HasPID != 0 {
		of.PID = b.PID[row]
	}
	if of.Has&samples.HasTID != 0 {
		of.TID = b.TID[row]
	}
	if of.Has&samples.HasCPU != 0 {
		of.CPU = b.CPU[row]
	}
	of.Labels = g.keptLabels(b.Labels.At(row))
	return of
}

func (g *Grouping) keptLabels(labels samples.Labels) samples.Labels {
	if labels == (samples.Labels{}) || !g.AllLabels && g.LabelKeys == nil {
		return samples.Labels{}
	}
	if mended := validtext.Pairs(labels.All()); mended != nil {
		labels = samples.NewLabels(mended)
	}
	if g.AllLabels {
		return labels
	}
	pairs := maps.Collect(labels.All())
	maps.DeleteFunc(pairs, func(key, _ string) bool { return !slices.Contains(g.LabelKeys, key) })
	return samples.NewLabels(pairs)
}

// Same reports cheaply that two rows are sure to have the same group and event.
func (g *Grouping) Same(b *samples.Batch, i, j int) bool {
	return b.Event[i] == b.Event[j] && b.Names[i] == b.Names[j] && b.Labels.At(i) == b.Labels.At(j) &&
		(g.IDs == 0 || b.Has[i] == b.Has[j] && b.PID[i] == b.PID[j] && b.TID[i] == b.TID[j] && b.CPU[i] == b.CPU[j])
}

// IDText returns one of [AllIDs] as text, or "" if the group does not have it.
func (g *Group) IDText(field samples.Field) string {
	if g.Has&field == 0 {
		return ""
	}
	id := g.CPU
	switch field {
	case samples.HasPID:
		id = g.PID
	case samples.HasTID:
		id = g.TID
	}
	return strconv.FormatInt(id, 10)
}

// Pairs yields the group's values as text, widest first. A label hides a column of its name.
func (g *Group) Pairs() iter.Seq2[string, string] {
	columns := [...]struct{ key, value string }{
		{"host", g.Host}, {"source", g.Source}, {"process", g.Process}, {"pid", g.IDText(samples.HasPID)},
		{"thread", g.Thread}, {"tid", g.IDText(samples.HasTID)}, {"cpu", g.IDText(samples.HasCPU)},
	}
	return func(yield func(key, value string) bool) {
		for _, column := range columns {
			if _, hidden := g.Labels.Get(column.key); hidden || column.value == "" {
				continue
			}
			if !yield(column.key, column.value) {
				return
			}
		}
		g.Labels.All()(yield)
	}
}
