package engine

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/engine/outdir"
	"github.com/stackmend/stackmend/internal/engine/report"
	"github.com/stackmend/stackmend/internal/ingest/jit"
	"github.com/stackmend/stackmend/internal/parallel"
)

// oneEach writes a result for each input into the output directory.
type oneEach struct {
	dir    *outdir.Dir
	format export.Format
	due    []dueInput
	// current are the inputs whose results are up to date.
	current []currentInput
}

// dueInput is an input whose result is missing or out of date.
type dueInput struct {
	ingest.Input
	// result and origin are empty for a stream, of which nothing is known before it is read.
	result, origin string
}

type currentInput struct {
	dueInput
	series []string
}

func planEach(inputs []ingest.Input, cfg *config.Config) (e oneEach, err error) {
	e.format, err = export.FormatOf("", cmp.Or(cfg.Format, "pprof"))
	if err == nil {
		err = e.format.Check(exportOptions(cfg))
	}
	if err == nil {
		e.dir, err = outdir.New(cfg, e.format.Extensions[0])
	}
	if err != nil {
		return e, err
	}
	var results []string
	for _, in := range inputs {
		if isStream(in) {
			e.due = append(e.due, dueInput{Input: in})
			continue
		}
		result, err := e.dir.ResultOf(in.Path)
		if err != nil {
			return e, err
		}
		origin := e.dir.Origin(in)
		if isUpToDate, series := e.dir.IsUpToDate(result, origin); isUpToDate {
			e.current = append(e.current, currentInput{dueInput{in, result, origin}, series})
			continue
		}
		e.due = append(e.due, dueInput{in, result, origin})
		results = append(results, result)
	}
	return e, checkExports(results, inputs, cfg)
}

// renewSeries makes the results of a whole series due if one of its buffers is, as they share code.
func (e *oneEach) renewSeries(ctx context.Context) {
	if !slices.ContainsFunc(e.current, func(in currentInput) bool { return len(in.series) > 0 }) {
		return
	}
	var changed []string
	for i := range e.due {
		// A stream can be read only once, so it stays open until its turn.
		rec, err := e.due[i].Open(ctx)
		if err == nil {
			changed = append(changed, seriesOf(rec)...)
		}
		if isStream(e.due[i].Input) {
			e.due[i].Input = opened(e.due[i].Input, rec, err)
		} else if err == nil && rec.Close != nil {
			_ = rec.Close() // it was only read from
		}
	}
	e.current = slices.DeleteFunc(e.current, func(in currentInput) bool {
		isDue := slices.ContainsFunc(in.series, func(name string) bool { return slices.Contains(changed, name) })
		if isDue {
			e.due = append(e.due, in.dueInput)
		}
		return isDue
	})
}

func seriesOf(rec *ingest.Recording) (names []string) {
	for _, part := range partsOf(rec) {
		if part.Source.Series != "" {
			names = append(names, part.Source.Series)
		}
	}
	return slices.Compact(names)
}

// opened returns an input whose first pass has been made already.
func opened(in ingest.Input, rec *ingest.Recording, err error) ingest.Input {
	in.Open = func(context.Context) (*ingest.Recording, error) { return rec, err }
	return in
}

func isStream(in ingest.Input) bool {
	info, err := os.Stat(in.Path)
	return in.Path == "" || in.Path == Stream || err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// write makes several results at once, as one small input cannot keep the cores busy.
func (e oneEach) write(ctx context.Context, all *pipeline) error {
	if err := os.MkdirAll(all.cfg.OutputDir, 0o777); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type made struct {
		sums *report.Sums
		err  error
	}
	makeResult := func(in dueInput) made {
		p := &pipeline{cfg: all.cfg, library: all.library, sums: report.NewSums(all.cfg), progress: func(float64) {}}
		if len(e.due) == 1 {
			p.progress = all.progress
		}
		return made{p.sums, e.writeOne(ctx, p, in)}
	}
	e.renewSeries(ctx)
	all.sums.AddSkipped(len(e.current))
	finished := 0
	for m := range parallel.Map(all.cfg.Workers(), slices.Values(e.due), makeResult, nil) {
		if m.err != nil {
			cancel()
			return m.err
		}
		all.sums.Merge(m.sums)
		finished++
		all.progress(float64(finished) / float64(len(e.due)))
	}
	return nil
}

func (e oneEach) writeOne(ctx context.Context, p *pipeline, in dueInput) error {
	rec, openErr := in.Open(ctx)
	in.Input = opened(in.Input, rec, openErr)
	if openErr != nil {
		return p.process(ctx, []ingest.Input{in.Input}) // fails, or lists the input as left out
	}
	if rec.Close != nil {
		rec.Close = sync.OnceValue(rec.Close)
		defer func() { _ = rec.Close() }() // also if no job gets to do it
	}
	if in.result == "" {
		return p.write(ctx, []ingest.Input{in.Input}, []output{{e.dir.ResultOfStream(rec), e.format}})
	}
	var sideFiles []string
	for _, name := range jit.WantedNames(rec) {
		sideFile, _ := filepath.Abs(filepath.Join(filepath.Dir(in.Path), name))
		sideFiles = append(sideFiles, sideFile)
	}
	if err := p.write(ctx, []ingest.Input{in.Input}, []output{{in.result, e.format}}); err != nil {
		return err
	}
	made := p.sums.Report()
	if len(made.Failed()) > 0 {
		return nil // it was left out, and is due again next time
	}
	return e.dir.Stamp(in.result, in.origin, made, sideFiles, seriesOf(rec))
}
