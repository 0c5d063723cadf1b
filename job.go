package stackmend

import (
	"errors"
	"fmt"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/internal/parallel"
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
	run    *visitors.Run

	// in and out count what has been committed, before and after the chain.
	in, out   eventTotals
	inspector *inspector
}

func newLibrary(cfg *config.Config) *objfile.Library {
	return objfile.NewLibrary(objfile.Search{
		DebugDirs: cfg.DebugDirs, Sysroot: cfg.Sysroot, Kallsyms: cfg.Kallsyms, Vmlinux: cfg.Vmlinux,
	})
}

func startJob(in Input, cfg *config.Config, library *objfile.Library) *job {
	j := &job{name: in.Name, labels: samples.NewLabels(cfg.Labels), cores: cfg.Workers()}
	if j.rec, j.err = in.Open(); j.err != nil {
		return j
	}
	source := &j.rec.Source
	source.Name = in.Name
	j.in, j.out = make(eventTotals, len(source.Events)), make(eventTotals, len(source.Events))
	j.inspector = &inspector{explains: cfg.Visitors.Has("symbolize")}
	chain := append(slices.Clip(cfg.Visitors), visitors.Item{Visitor: j.inspector})
	code := codeindex.New(&j.rec.Log, source, library)
	code.Witness(j.readAgain)
	j.run = chain.Start(&visitors.Input{Source: source, Code: code, Batches: j.readAgain})
	return j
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

// readAgain serves a visitor's survey. A chunk that fails is left to the main pass to report.
func (j *job) readAgain(visit func(*samples.Batch)) {
	visitChunk := func(chunk ingest.Chunk) error {
		free, err := j.read(chunk, visit)
		free()
		return err
	}
	for err := range parallel.Map(j.cores, j.rec.Chunks, visitChunk, nil) {
		if err != nil {
			return
		}
	}
}

func (j *job) attachLabels(b *samples.Batch) {
	if j.labels == (samples.Labels{}) {
		return
	}
	joined := map[samples.Labels]samples.Labels{}
	for row := range b.Len() {
		own := b.Labels.At(row)
		labels, ok := joined[own]
		if !ok {
			labels = own.With(j.labels)
			joined[own] = labels
		}
		b.Labels.Set(row, labels)
	}
}
