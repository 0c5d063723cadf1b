package export

import (
	"fmt"
	"io"
	"runtime"
	"strings"
)

// Format is a kind of output file.
type Format struct {
	// Name is what --format calls it.
	Name string
	// Extensions are the endings of its files' names, the usual one first.
	Extensions []string
	// IsText is set if a terminal can show it.
	IsText bool

	newWriter func(io.Writer, Options) Writer
}

// Formats lists every format.
func Formats() []Format {
	return []Format{
		{"pprof", []string{".pb.gz", ".pprof", ".pgo"}, false, newPprof},
		{"arrow", []string{".arrow", ".feather"}, false, newArrow},
		{"parquet", []string{".parquet"}, false, newParquet},
		{"folded", []string{".folded"}, true, newFolded},
	}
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
}

// Check reports what is wrong with the options, before any work is done.
func (f Format) Check(o Options) error {
	_, err := parseGrouping(o.GroupBy)
	return err
}

// New returns a writer of the format, which does its own buffering and does not close w. The
// options must have passed [Format.Check].
//
// A writer that may have something to tell the user has a method Notes() []string, for after Close.
func (f Format) New(w io.Writer, o Options) Writer { return f.newWriter(w, o) }

func (o Options) cores() int {
	if o.Cores > 0 {
		return o.Cores
	}
	return runtime.GOMAXPROCS(0)
}

// grouping returns what GroupBy asks for, or else a format's default.
func (o Options) grouping(otherwise grouping) grouping {
	if len(o.GroupBy) == 0 {
		return otherwise
	}
	g, _ := parseGrouping(o.GroupBy)
	return g
}
