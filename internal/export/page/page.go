package page

import (
	"io"

	"github.com/stackmend/stackmend/internal/export/calltree"
	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/gzipped"
	"github.com/stackmend/stackmend/samples"
)

// Page gathers samples as a writer does, from one run of the chain or several.
type Page struct {
	Summary Summary
	// Event names the event that the page opens on, or is empty for the default one.
	Event string

	options    tally.Options
	collector  *calltree.Collector
	comparison *Comparison
	// secondSide is the index of the first sample of a comparison's second side.
	secondSide int
}

// Summary stands at the top of the page. Package export documents its fields.
type Summary struct {
	Name                     string
	Whole, Marked, Unchecked float64
	Warnings                 []string
	Lasting                  []string `json:"-"`
	Advice                   []string
}

// Comparison describes a page that shows how the second of two sides differs from the first.
type Comparison struct {
	// Names are a word or two for each side.
	Names [2]string `json:"names"`
	// Divisors scale each side's weights: by the number of its runs, for example, to show their mean.
	Divisors [2]float64 `json:"divisors"`
	// Explanation says what is compared, and Findings what came of it.
	Explanation string   `json:"explanation"`
	Findings    []string `json:"findings,omitempty"`
	// SameSamples is set if the sides differ in nothing but their stacks. If it is not, the threads
	// of the two sides are matched by their names.
	SameSamples bool `json:"sameSamples"`
	// StableName, if set, gives the name by which a function is matched and shown.
	StableName func(string) string `json:"-"`
}

// New returns an empty page.
func New(o tally.Options) *Page {
	return &Page{Event: o.Event, options: o, collector: calltree.NewCollector()}
}

// Encode returns the function that adds a batch.
func (p *Page) Encode(b *samples.Batch) func() error { return p.collector.Encode(b) }

// Close ends a run of the chain. Another may follow.
func (p *Page) Close() error { return nil }

// Compare makes the samples so far the first side of a comparison, and those that follow the second.
// It may be filled in until the page is written.
func (p *Page) Compare(c *Comparison) { p.comparison, p.secondSide = c, p.collector.Len() }

// Write writes the page. It may be called once.
func (p *Page) Write(w io.Writer) error {
	profile := p.collector.Finish()
	t, err := p.tablesOf(profile)
	if err != nil {
		return err
	}
	return writeHTML(w, func(w io.Writer) error {
		return gzipped.Write(w, gzipped.Small, p.options.Workers(), func(w io.Writer) error { return encode(w, t, profile) })
	})
}
