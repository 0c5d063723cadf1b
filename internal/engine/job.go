package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/engine/report"
	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/internal/parallel"
	"github.com/stackmend/stackmend/internal/visitors/chain"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
)

// job is one input on its way through the chain.
type job struct {
	name string
	// err says why the input could not be opened. The fields below are then unset.
	err    error
	rec    *ingest.Recording
	labels samples.Labels
	cores  int
	code   *codeindex.Index
	run    *chain.Run

	census *report.Census
	// committed counts the samples that the writers have, or that the chain dropped.
	committed int64
}

// startJob makes the passes that come before the samples are visited: the reader's over the code
// events, and the one for the visitors' evidence.
func startJob(ctx context.Context, in ingest.Input, cfg *config.Config, library *objfile.Library) *job {
	j := &job{name: in.Name, labels: pathLabels(in).With(samples.NewLabels(cfg.Labels)), cores: cfg.Workers()}
	j.rec, j.err = in.Open(ctx)
	if j.err != nil {
		return j
	}
	source := &j.rec.Source
	source.Name, source.Host = in.Name, cmp.Or(source.Host, j.rec.Log.Host.Name)
	code := codeindex.New(codeOf(j.rec), source, library)
	j.census = report.NewCensus(code, len(source.Events))
	code.Witness(func(visit func(*samples.Batch)) { j.readAll(ctx, visit) })
	run, err := chain.Start(cfg.Visitors, &visitors.Input{Source: source, Code: code})
	if err != nil {
		j.close()
		return &job{name: in.Name, err: err}
	}
	j.code, j.run = code, run
	if run.WantsEvidence() {
		j.readAll(ctx, run.Gather)
	}
	return j
}

// visit passes a batch through the chain.
func (j *job) visit(b *samples.Batch) {
	j.census.Before(b)
	j.run.Visit(b)
	j.census.After(b)
	withholdData(b, j.code)
}

// addTo counts a job that has ended.
func (j *job) addTo(sums *report.Sums) {
	if j.err != nil {
		sums.AddFailed(j.name, j.err)
		return
	}
	sums.Add(report.Input{Recording: j.rec, Census: j.census, Tallies: j.run.Tallies()})
}

func (j *job) close() {
	if j.err == nil && j.rec.Close != nil {
		_ = j.rec.Close() // it was only read from
	}
}

// read is [ingest.Chunk.Read] for a batch that has its source and the user's labels.
func (j *job) read(chunk ingest.Chunk, use func(*samples.Batch)) (free func(), err error) {
	free, err = chunk.Read(func(b *samples.Batch) {
		b.Source = &j.rec.Source
		j.attachLabels(b)
		use(b)
	})
	if errors.Is(err, mapped.ErrCutShort) {
		err = fmt.Errorf("%s: %w", j.name, err)
	}
	return free, err
}

// readAll makes a pass on all cores. If it stops short, the main pass will find and report why.
func (j *job) readAll(ctx context.Context, visit func(*samples.Batch)) {
	visitChunk := func(chunk ingest.Chunk) error {
		free, err := j.read(chunk, visit)
		free()
		return err
	}
	for err := range parallel.Map(j.cores, j.rec.Chunks, visitChunk, nil) {
		if err != nil || ctx.Err() != nil {
			return
		}
	}
}
