package export

import (
	"io"

	"github.com/stackmend/stackmend/internal/export/firefox"
	"github.com/stackmend/stackmend/internal/export/page"
	"github.com/stackmend/stackmend/internal/export/tally"
)

// The two formats that have a time line also have room for the run's summary.

type pageWriter struct {
	*page.Page
	out io.Writer
}

func newPage(out io.Writer, o tally.Options) Writer { return pageWriter{page.New(o), out} }

func (w pageWriter) SetSummary(s Summary) { w.Summary = page.Summary(s) }
func (w pageWriter) Close() error         { return w.Write(w.out) }

type firefoxWriter struct{ *firefox.Writer }

func newFirefox(out io.Writer, o tally.Options) Writer { return firefoxWriter{firefox.New(out, o)} }

func (w firefoxWriter) SetSummary(s Summary) { w.Name = s.Name }
