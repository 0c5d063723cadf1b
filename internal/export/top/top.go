// Package top finds the heaviest functions, lines, modules, threads or processes of one event.
package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/nearest"
	"github.com/stackmend/stackmend/samples"
)

// By says what a row stands for.
type By string

// The kinds of row.
const (
	ByFunction By = "function"
	ByLine     By = "line"
	ByModule   By = "module"
	ByThread   By = "thread"
	ByProcess  By = "process"
)

// IsOfFrames reports whether rows of this kind come from stacks, and so can be a function's callers.
func (by By) IsOfFrames() bool { return by != ByThread && by != ByProcess }

// Query says what to list.
type Query struct {
	// Event is the event's name, or empty for the default one.
	Event string
	By    By
	// CallersOf, if set, lists only the frames right above the function of that name.
	CallersOf string
}

// Key tells rows apart. It has the fields that its kind needs.
type Key struct {
	// Name is that of a function or a thread or a process, a module's path, or a file and a line.
	Name string
	// Function is the one that a line lies in.
	Function string
	// Process is that of a thread. The ids are empty where the input has none.
	Process, PID, TID string
}

// Row is the weight of the samples that have its key at their leaf, and anywhere in their stack.
// A sample counts once, however deep it recurses. In a list of callers, self is the weight of the
// samples that were taken in the callee itself.
type Row struct {
	Key
	Self, Total int64
}

// Top is a writer whose fields are set by Close.
type Top struct {
	Query
	// Shown is the event that was taken, and Samples and Weight are its totals.
	Shown           samples.Event
	Samples, Weight int64
	// Rows are sorted by self weight and then total weight, heaviest first.
	Rows []Row

	tally  *tally.Tally
	frames frameKeys
	notes  []string
}

// New returns an empty Top.
func New(q Query) *Top {
	t := &Top{Query: q, frames: frameKeys{query: q}}
	t.tally = tally.New(groupings[q.By], &tally.Stacks{NumberFrame: t.frames.number})
	return t
}

// Encode returns the function that adds a batch.
func (t *Top) Encode(b *samples.Batch) func() error { return t.tally.Encode(b) }

// Notes says which event was taken, if there were several.
func (t *Top) Notes() []string { return t.notes }

// Close makes the rows.
func (t *Top) Close() error {
	event, err := t.tally.Events.Choose(t.Event)
	if err != nil {
		return err
	}
	t.Shown, t.notes = event.Event, t.tally.Events.NotesOn(event)
	var sums []*tally.Sum
	for s := range t.tally.Sums.All() {
		if t.tally.GroupOf(s).Event == event {
			sums = append(sums, s)
			t.Samples += s.Count
			t.Weight += s.Weight
		}
	}
	if t.By.IsOfFrames() {
		t.Rows = t.rowsOfFrames(sums)
	} else {
		t.Rows = t.rowsOfGroups(sums)
	}
	t.Rows = slices.DeleteFunc(t.Rows, func(r Row) bool { return r.Total == 0 && r.Self == 0 })
	slices.SortStableFunc(t.Rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(b.Self, a.Self), cmp.Compare(b.Total, a.Total), cmp.Compare(a.Name, b.Name))
	})
	return t.checkCallee()
}

func (t *Top) rowsOfFrames(sums []*tally.Sum) []Row {
	rows := tally.Map(t.frames.keys.Values, func(key Key) Row { return Row{Key: key} })
	countedFor := make([]*tally.Sum, len(rows))
	var physical, keys []uint32
	for _, s := range sums {
		physical = t.tally.Stacks.AppendFrames(physical[:0], s.Stack)
		var startsAtLeaf bool
		keys, startsAtLeaf = t.frames.appendListed(keys[:0], physical)
		if startsAtLeaf {
			rows[keys[0]].Self += s.Weight
		}
		for _, key := range keys {
			if countedFor[key] != s {
				countedFor[key] = s
				rows[key].Total += s.Weight
			}
		}
	}
	return rows
}

func (t *Top) rowsOfGroups(sums []*tally.Sum) []Row {
	rows := tally.Map(t.tally.Groups.Values, func(g tally.Group) Row { return Row{Key: groupKey(t.By, g)} })
	for _, s := range sums {
		rows[s.Group].Self += s.Weight
		rows[s.Group].Total += s.Weight
	}
	if t.By == ByProcess {
		joinRenamed(rows, t.tally.Groups.Values)
	}
	return rows
}

// joinRenamed moves the weight of a process that has had several names to the heaviest of them.
func joinRenamed(rows []Row, groups []tally.Group) {
	type process struct{ source, pid string }
	heaviest := map[process]*Row{}
	for i, g := range groups {
		own := process{g.Source, rows[i].PID}
		if heaviest[own] == nil || rows[i].Total > heaviest[own].Total {
			heaviest[own] = &rows[i]
		}
	}
	for i, g := range groups {
		if joined := heaviest[process{g.Source, rows[i].PID}]; joined != &rows[i] && joined.PID != "" {
			joined.Total += rows[i].Total
			joined.Self = joined.Total
			rows[i] = Row{}
		}
	}
}

// checkCallee fails if callers were asked for, and no sample has the function.
func (t *Top) checkCallee() error {
	names := t.frames.functions.Values
	if t.CallersOf == "" || len(names) == 0 || slices.Contains(names, t.CallersOf) {
		return nil
	}
	return fmt.Errorf("no sample has a function called %q; the nearest is %q", t.CallersOf, nearestFunction(t.CallersOf, names))
}

// nearestFunction prefers the shortest name that holds the wanted one, as "ns::parse(int)" does "parse".
func nearestFunction(wanted string, names []string) string {
	holding := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.Contains(name, wanted) })
	if len(holding) > 0 {
		return slices.MinFunc(holding, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	}
	best, _ := nearest.Name(wanted, names)
	return best
}
