package firefox

import (
	"cmp"
	"io"

	"github.com/go-faster/jx"
	"github.com/stackmend/stackmend/internal/export/calltree"
	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/gzipped"
)

const (
	processedVersion = 60
	// geckoVersion is that of the browser's own format at the time of processedVersion.
	geckoVersion = 32
)

// Writer writes the samples of one event.
type Writer struct {
	*calltree.Collector
	// Name is the profile's title.
	Name string

	out     io.Writer
	options tally.Options
	notes   []string
}

// New returns a writer to out.
func New(out io.Writer, o tally.Options) *Writer {
	return &Writer{Collector: calltree.NewCollector(), out: out, options: o}
}

// Notes says which event was taken, if there were several.
func (w *Writer) Notes() []string { return w.notes }

// Close writes the file.
func (w *Writer) Close() error {
	profile := w.Finish()
	event, err := profile.Events.Choose(w.options.Event)
	if err != nil {
		return err
	}
	w.notes = profile.Events.NotesOn(event)
	threads := threadsOf(profile, event)
	scale := scaleOf(event, threads)
	tables := newTables(profile)

	return gzipped.Write(w.out, gzipped.Small, w.options.Workers(), func(zipped io.Writer) error {
		e := jx.NewStreamingEncoder(zipped, 64<<10)
		// Perfetto knows the format by its first key.
		encode(e, object{
			{"meta", w.meta(profile, scale)},
			{"libs", tables.libs()},
			{"shared", tables.shared()},
			{"threads", tally.Map(threads, func(t *thread) object { return t.object(scale) })},
		})
		return e.Close()
	})
}

func (w *Writer) meta(p *calltree.Profile, s scale) object {
	return object{
		{"preprocessedProfileVersion", processedVersion},
		{"version", geckoVersion},
		{"product", cmp.Or(w.Name, "stackmend")},
		{"importedFrom", "stackmend"},
		{"interval", milliseconds(s.interval)},
		{"startTime", milliseconds(p.WallStart)},
		{"processType", 0},
		{"stackwalk", 1},
		// The profiler must neither ask a server for names, nor for source text.
		{"symbolicated", true},
		{"symbolicationNotSupported", true},
		{"sourceCodeIsNotOnSearchfox", true},
		{"usesOnlyOneStackType", true},
		{"sampleUnits", object{{"time", "ms"}, {"eventDelay", "ms"}, {"threadCPUDelta", "ns"}}},
		{"categories", categoryList()},
		{"markerSchema", []object{}},
	}
}

func milliseconds(nanoseconds int64) float64 { return float64(nanoseconds) / 1e6 }
