package cli

import (
	"fmt"
	"strings"

	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/internal/atomicfile"
	"github.com/stackmend/stackmend/internal/engine"
	"github.com/stackmend/stackmend/internal/engine/diff"
	"github.com/stackmend/stackmend/internal/export/page"
	"github.com/stackmend/stackmend/internal/export/tally"
)

// diffPage is the page that diff -o writes. Without that flag it is nil, and does nothing.
type diffPage struct {
	page       *page.Page
	comparison page.Comparison
	file       *atomicfile.File
}

func newDiffPage(path string, inputs []stackmend.Input, cfg *config.Config) (*diffPage, error) {
	if path == "" {
		return nil, nil
	}
	if format, _ := export.FormatOf(path, ""); format.Name != "html" {
		return nil, usage(fmt.Errorf("diff writes a page, so %s must end in .html; --csv writes a table", path))
	}
	if err := engine.CheckOutputs([]string{path}, tally.Map(inputs, func(in stackmend.Input) string { return in.Path })); err != nil {
		return nil, usage(err)
	}
	file, err := atomicfile.Create(path, 0o666)
	if err != nil {
		return nil, err
	}
	options := tally.Options{Cores: cfg.Workers(), WithSource: cfg.WithSource, Sysroot: cfg.Sysroot}
	return &diffPage{page: page.New(options), file: file}, nil
}

func (p *diffPage) abort() {
	if p != nil {
		p.file.Abort()
	}
}

// writersFor is called for the old side, and then for the new one.
func (p *diffPage) writersFor(side int) []export.Writer {
	if p == nil {
		return nil
	}
	if side == 1 {
		p.page.Compare(&p.comparison)
	}
	return []export.Writer{p.page}
}

func (p *diffPage) write(name string, result *diff.Result, warnings []string) error {
	if p == nil {
		return nil
	}
	p.page.Event, p.page.Summary = result.Event.Name, page.Summary{Name: name, Warnings: warnings}
	p.comparison = page.Comparison{
		Names:    sideNames,
		Divisors: [2]float64{float64(result.Runs[0]), float64(result.Runs[1]) * result.Machine},
		Explanation: strings.Join(diffHeadlines(result), " ") + " Red (+) paths take more in the new runs, and green (−) ones less. " +
			"Colours show noise too; only the findings are beyond it.",
		Findings:   findings(result),
		StableName: diff.StableName,
	}
	if err := p.page.Write(p.file); err != nil {
		return err
	}
	return atomicfile.Commit(p.file)
}

func findings(result *diff.Result) (sentences []string) {
	const most = 5
	amount := amountIn(result.Event.Unit)
	for _, f := range result.Functions {
		if f.IsCause && len(sentences) < most {
			c := f.Clearest()
			sentences = append(sentences, fmt.Sprintf("%s: %s, from %s to %s (%s; 95%% interval %s).",
				f.Name, verdict(&f), amount(rounded(c.Old)), amount(rounded(c.New)), relative(c), interval(c, amount)))
		}
	}
	if len(sentences) == 0 {
		return []string{nothingChanged}
	}
	return sentences
}
