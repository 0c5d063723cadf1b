package pprof

import (
	"io"

	"github.com/stackmend/stackmend/internal/export/tally"
)

// Writer writes a sample for each stack of locations and group.
type Writer struct {
	*tally.Tally
	tables  *pprofTables
	out     io.Writer
	options tally.Options
}

// New returns a writer to out.
func New(out io.Writer, o tally.Options) *Writer {
	w := &Writer{tables: new(pprofTables), out: out, options: o}
	labels := o.Grouping(tally.Grouping{Process: true, Thread: true, AllLabels: true})
	w.Tally = tally.New(labels, &tally.Stacks{NumberFrame: w.tables.frameID})
	return w
}

// Close writes the profile.
func (w *Writer) Close() error {
	shown, err := w.Events.Choose(w.options.Event)
	if err != nil {
		return err
	}
	w.tables.profile.TimeNanos, w.tables.profile.DurationNanos = w.Start, w.Duration
	file := pprofFile{
		tables: w.tables, sums: &w.Sums, groups: tally.Map(w.Groups.Values, newPprofGroup),
		appendStack: w.Stacks.AppendFrames, cores: w.options.Workers(),
	}
	return file.write(w.out, w.Events, shown)
}

func newPprofGroup(g tally.Group) pprofGroup {
	converted := pprofGroup{event: g.Event}
	for key, value := range g.Pairs() {
		converted.labels = append(converted.labels, pprofLabel{key: key, text: value})
	}
	return converted
}
