package export

import (
	"io"
)

// pprofWriter writes a sample for each stack of locations and group.
type pprofWriter struct {
	*tally
	tables  *pprofTables
	table   *stackTable
	out     io.Writer
	options Options
}

func newPprof(out io.Writer, o Options) Writer {
	w := &pprofWriter{tables: new(pprofTables), out: out, options: o}
	w.table = &stackTable{numberFrame: w.tables.frameID}
	w.tally = newTally(o.grouping(grouping{process: true, thread: true, allLabels: true}), w.table)
	return w
}

func (w *pprofWriter) Close() error {
	shown, err := w.events.choose(w.options.Event)
	if err != nil {
		return err
	}
	w.tables.profile.TimeNanos, w.tables.profile.DurationNanos = w.start, w.duration
	file := pprofFile{
		tables: w.tables, sums: &w.sums, groups: mapped(w.groups.values, newPprofGroup),
		appendStack: w.table.appendFrames, cores: w.options.cores(),
	}
	return file.write(w.out, w.events, shown)
}

func newPprofGroup(g group) pprofGroup {
	converted := pprofGroup{event: g.event}
	for key, value := range g.pairs() {
		converted.labels = append(converted.labels, pprofLabel{key: key, text: value})
	}
	return converted
}
