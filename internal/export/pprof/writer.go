package pprof

import (
	"bytes"
	"io"

	"github.com/google/pprof/profile"
	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/validtext"
)

// Writer writes a sample for each stack of locations and group.
type Writer struct {
	*tally.Tally
	tables *tables
	// deliver takes the finished profile.
	deliver func(*file) error
	options tally.Options
}

// New returns a writer to out.
func New(out io.Writer, o tally.Options) *Writer {
	return newWriter(o, func(f *file) error { return f.writeCompressed(out) })
}

// NewInMemory returns a writer that hands the profile to use.
func NewInMemory(o tally.Options, use func(*profile.Profile) error) *Writer {
	return newWriter(o, func(f *file) error {
		var encoded bytes.Buffer
		if err := f.write(&encoded); err != nil {
			return err
		}
		p, err := profile.ParseUncompressed(encoded.Bytes())
		if err != nil {
			return err
		}
		return use(p)
	})
}

func newWriter(o tally.Options, deliver func(*file) error) *Writer {
	w := &Writer{tables: new(tables), deliver: deliver, options: o}
	labels := o.Grouping(tally.Grouping{Process: true, Thread: true, AllLabels: true})
	w.Tally = tally.New(labels, &tally.Stacks{NumberFrame: w.tables.frameID})
	return w
}

// Comment adds a line that pprof shows above its reports.
func (w *Writer) Comment(text string) {
	w.tables.profile.Comments = append(w.tables.profile.Comments, validtext.OneLine(text))
}

// Close writes the profile.
func (w *Writer) Close() error {
	shown, err := w.Events.Choose(w.options.Event)
	if err != nil {
		return err
	}
	w.tables.profile.TimeNanos, w.tables.profile.DurationNanos = w.Start, w.Duration
	return w.deliver(&file{tables: w.tables, tally: w.Tally, shown: shown, cores: w.options.Workers()})
}
