package engine

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"sync"

	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/engine/report"
	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/internal/parallel"
	"github.com/stackmend/stackmend/samples"
)

// Process runs the chain over the inputs and hands the batches to the writers, in input order.
// It closes the writers if all went well.
func Process(ctx context.Context, inputs []ingest.Input, cfg *config.Config, writers ...export.Writer) (*export.Report, error) {
	p, err := newPipeline(ctx, cfg)
	if err != nil {
		return nil, err
	}
	defer p.library.Close()
	p.writers = writers
	if err := p.process(ctx, inputs); err != nil {
		return nil, err
	}
	return p.sums.Report(), nil
}

// pipeline opens inputs ahead, visits and encodes their chunks on all cores, and commits the
// results in order.
type pipeline struct {
	cfg      *config.Config
	library  *objfile.Library
	writers  []export.Writer
	sums     *report.Sums
	progress func(share float64)

	// open holds the jobs that an error would leave unclosed.
	open sync.Map
}

// newPipeline returns a pipeline with no writers. The caller must close its library.
func newPipeline(ctx context.Context, cfg *config.Config) (*pipeline, error) {
	library, err := OpenLibrary(ctx, cfg)
	if err != nil {
		return nil, err
	}
	return &pipeline{cfg: cfg, library: library, sums: report.NewSums(cfg), progress: progressOf(ctx)}, nil
}

// task is a chunk of a job. Each job ends in a task with no chunk.
type task struct {
	job   *job
	chunk ingest.Chunk
}

// encoded is a task whose batch has passed the chain, and waits for its turn.
type encoded struct {
	task
	// sampled counts its rows before the chain.
	sampled   int
	firstTime int64
	commits   []func() error
	free      func()
	err       error
}

func (p *pipeline) process(ctx context.Context, inputs []ingest.Input) error {
	defer p.open.Range(func(j, _ any) bool {
		j.(*job).close()
		return true
	})
	finished := 0
	// At first, workers often wait for what another is reading of a binary. A spare one keeps that core busy.
	workers := p.cfg.Workers()
	if workers > 1 && workers >= runtime.GOMAXPROCS(0) {
		workers++
	}
	for e := range parallel.Map(workers, p.tasks(ctx, inputs), p.encode, func(e encoded) { e.free() }) {
		err := cmp.Or(context.Cause(ctx), p.commit(e))
		e.free()
		if err != nil {
			return err
		}
		if e.chunk == nil {
			finished++
			e.job.addTo(p.sums)
			e.job.close()
			p.open.Delete(e.job)
		}
		p.progress(min(1, (float64(finished)+e.share())/float64(len(inputs))))
	}
	return p.closeWriters()
}

func (p *pipeline) tasks(ctx context.Context, inputs []ingest.Input) iter.Seq[task] {
	start := func(in ingest.Input) []*job {
		jobs := startJobs(ctx, in, p.cfg, p.library)
		for _, j := range jobs {
			p.open.Store(j, nil)
		}
		return jobs
	}
	return func(yield func(task) bool) {
		for jobs := range parallel.Map(p.cfg.Workers(), slices.Values(inputs), start, nil) {
			for _, j := range jobs {
				if !j.yieldTasks(yield) {
					return
				}
			}
		}
	}
}

func (j *job) yieldTasks(yield func(task) bool) bool {
	if j.err == nil {
		for chunk := range j.rec.Chunks {
			if !yield(task{j, chunk}) {
				return false
			}
		}
	}
	return yield(task{job: j})
}

func (p *pipeline) encode(t task) encoded {
	e := encoded{task: t, free: func() {}}
	if t.job.err != nil {
		return e
	}
	e.free, e.err = t.job.read(t.chunk, func(b *samples.Batch) {
		e.sampled = b.Len()
		if e.sampled > 0 {
			e.firstTime = slices.Min(b.Time)
		}
		t.job.visit(b)
		for _, w := range p.writers {
			e.commits = append(e.commits, w.Encode(b))
		}
	})
	return e
}

func (p *pipeline) commit(e encoded) error {
	switch {
	case e.err != nil:
		return e.err
	case e.job.err != nil && p.cfg.KeepGoing:
		return nil
	case e.job.err != nil:
		return e.job.err
	}
	e.job.committed += int64(e.sampled)
	if source := &e.job.rec.Source; e.sampled > 0 && (source.FirstTime == nil || e.firstTime < *source.FirstTime) {
		source.FirstTime = new(e.firstTime)
	}
	var err error
	fault := mapped.Guard(func() { // the batch may point into the input
		for i := 0; i < len(e.commits) && err == nil; i++ {
			err = e.commits[i]()
		}
	})
	if fault != nil {
		return fmt.Errorf("%s: %w", e.job.name, fault)
	}
	return err
}

// share returns how much of an unfinished job is committed.
func (e encoded) share() float64 {
	if e.chunk == nil {
		return 0
	}
	return min(1, float64(e.job.committed)/float64(max(1, e.job.rec.SampleCount)))
}

func (p *pipeline) closeWriters() error {
	summary := p.sums.Report().Summary
	for _, w := range p.writers {
		if summarized, ok := w.(interface{ SetSummary(export.Summary) }); ok {
			summarized.SetSummary(summary)
		}
		if err := w.Close(); err != nil {
			return err
		}
		if noter, ok := w.(interface{ Notes() []string }); ok {
			p.sums.AddNotes(noter.Notes())
		}
	}
	return nil
}

type progressKey struct{}

// WithProgress returns a context under which [Process] and [Convert] report the share of their
// work that is done, from 0 to 1, one call at a time.
func WithProgress(ctx context.Context, report func(share float64)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

func progressOf(ctx context.Context) func(share float64) {
	if report, ok := ctx.Value(progressKey{}).(func(float64)); ok {
		return report
	}
	return func(float64) {}
}
