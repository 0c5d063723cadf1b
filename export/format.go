package export

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/internal/export/folded"
	"github.com/stackmend/stackmend/internal/export/pprof"
	"github.com/stackmend/stackmend/internal/export/table"
	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/samples"
)

// Format is a kind of output file.
type Format struct {
	// Name is what --format calls it.
	Name string
	// Extensions are the endings of its files' names, the usual one first.
	Extensions []string
	// IsText is set if a terminal can show it.
	IsText bool

	newWriter func(io.Writer, tally.Options) Writer
}

// Formats lists every format.
func Formats() []Format {
	return []Format{
		{"pprof", []string{".pb.gz", ".pprof", ".pgo"}, false, newPprof},
		{"arrow", []string{".arrow", ".feather"}, false, writerOf(table.NewArrow)},
		{"parquet", []string{".parquet"}, false, writerOf(table.NewParquet)},
		{"folded", []string{".folded"}, true, writerOf(folded.New)},
		{"html", []string{".html", ".htm"}, false, newPage},
		{"firefox", []string{".json.gz"}, false, newFirefox},
	}
}

// writerOf hides the type of a format's own writer.
func writerOf[W Writer](newWriter func(io.Writer, tally.Options) W) func(io.Writer, tally.Options) Writer {
	return func(w io.Writer, o tally.Options) Writer { return newWriter(w, o) }
}

// FormatOf returns the format of the given name or, if that is empty, of the path's extension.
func FormatOf(path, name string) (Format, error) {
	var names, extensions []string
	for _, f := range Formats() {
		if strings.EqualFold(f.Name, name) {
			return f, nil
		}
		for _, extension := range f.Extensions {
			if name == "" && strings.HasSuffix(strings.ToLower(path), extension) {
				return f, nil
			}
		}
		names, extensions = append(names, f.Name), append(extensions, f.Extensions[0])
	}
	switch {
	case name != "":
		return Format{}, fmt.Errorf("unknown format %q; the formats are %s", name, strings.Join(names, ", "))
	case path == "-":
		return Format{}, fmt.Errorf("standard output needs --format, one of %s", strings.Join(names, ", "))
	}
	return Format{}, fmt.Errorf("cannot tell the format of %q: end its name in one of %s, or give --format",
		path, strings.Join(extensions, ", "))
}

// Options are the settings of all formats. The zero value gives each format's defaults.
type Options struct {
	// Event is the event to write where there is room for one, and the default view of pprof.
	// If it is empty, that is the first event with samples.
	Event string
	// GroupBy sums the samples that have the same stack, event and values in these columns.
	// "stack" alone asks for no further column.
	GroupBy []string
	// Cores limits the goroutines that compress. Zero means one for each core.
	Cores int
	// WithSource puts the source text around each sampled line into a page. Files are looked for
	// below Sysroot first, if that is set.
	WithSource bool
	Sysroot    string
}

// Check reports what is wrong with the options, before any work is done.
func (f Format) Check(o Options) error {
	_, err := tally.ParseGrouping(o.GroupBy)
	return err
}

// New returns a writer of the format, which does its own buffering and does not close w. If
// [Format.Check] refuses the options, so does the writer.
//
// A writer that may have something to tell the user has a method Notes() []string, for after Close.
func (f Format) New(w io.Writer, o Options) Writer {
	return checked(o, func() Writer { return f.newWriter(w, tally.Options(o)) })
}

// checked returns a new writer, or one that only fails if the options are wrong.
func checked(o Options, newWriter func() Writer) Writer {
	if err := (Format{}).Check(o); err != nil {
		return refusal{err}
	}
	return newWriter()
}

type refusal struct{ err error }

func (r refusal) Encode(*samples.Batch) func() error { return r.Close }
func (r refusal) Close() error                       { return r.err }

func newPprof(w io.Writer, o tally.Options) Writer { return withComments{pprof.New(w, o)} }

// withComments puts a run's warnings into a profile, where they travel with it.
type withComments struct{ *pprof.Writer }

// SetSummary tells the lasting warnings apart, as only they are repeated when the profile is read again.
func (w withComments) SetSummary(s Summary) {
	for _, warning := range s.Warnings {
		if slices.Contains(s.Lasting, warning) {
			w.Comment("warning: " + warning)
		} else {
			w.Comment("note: " + warning)
		}
	}
}
