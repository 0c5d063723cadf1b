package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/ingest/buffer"
	"github.com/stackmend/stackmend/internal/parallel"
)

// fileSet opens the files of one call, and lets the buffers of a series share their code. The first
// such buffer makes it read the code of all others; without one, that costs nothing.
type fileSet struct {
	cfg   *config.Config
	paths []string
	// warnings are about the directories. The first input reports them.
	warnings []string
	// streams has the recording of each input that cannot be read twice.
	streams sync.Map

	gathering sync.Once
	series    map[string]*seriesCode
}

// seriesCode is the code of all buffers of a series.
type seriesCode struct {
	log      *codeindex.Log
	warnings []string
	// firstPath is the input that reports the warnings.
	firstPath string
}

func (s *fileSet) open(ctx context.Context, path string) (*ingest.Recording, error) {
	rec, err := s.read(ctx, path, formats)
	if err != nil {
		return nil, err
	}
	if path == s.paths[0] {
		rec.Warnings = append(rec.Warnings, s.warnings...)
	}
	for _, part := range partsOf(rec) {
		if part.Source.Series == "" {
			continue
		}
		s.gathering.Do(func() { s.gather(ctx, path, rec) })
		if code := s.series[part.Source.Series]; code != nil {
			part.SeriesLog = code.log
			if code.firstPath == path {
				part.Warnings = append(part.Warnings, code.warnings...)
			}
		}
	}
	return rec, nil
}

// read opens a file in one of the given formats. It opens a stream only once, in any format.
func (s *fileSet) read(ctx context.Context, path string, only []ingest.Format) (*ingest.Recording, error) {
	if !isStream(ingest.Input{Path: path}) {
		return openAs(ctx, path, only, s.cfg)
	}
	open, _ := s.streams.LoadOrStore(path, sync.OnceValues(func() (*ingest.Recording, error) { return Open(ctx, path, s.cfg) }))
	return open.(func() (*ingest.Recording, error))()
}

// gather reads the code of every series, in an order that does not depend on that of the inputs. One
// file is open already. Another that cannot be read says so when its turn comes.
func (s *fileSet) gather(ctx context.Context, openPath string, opened *ingest.Recording) {
	type file struct {
		path  string
		parts []*ingest.Recording
	}
	read := func(path string) file {
		if path == openPath {
			return file{path, partsOf(opened)}
		}
		rec, err := s.read(ctx, path, []ingest.Format{buffer.Arrow, buffer.JSONLines})
		if err != nil {
			return file{}
		}
		if !isStream(ingest.Input{Path: path}) {
			_ = rec.Close() // its log outlives it
		}
		return file{path, partsOf(rec)}
	}
	gathered, firstPaths := map[string]*buffer.Series{}, map[string]string{}
	for f := range parallel.Map(s.cfg.Workers(), slices.Values(slices.Sorted(slices.Values(s.paths))), read, nil) {
		for _, part := range f.parts {
			if name := part.Source.Series; name != "" {
				gathered[name], firstPaths[name] = cmp.Or(gathered[name], new(buffer.Series)), cmp.Or(firstPaths[name], f.path)
				gathered[name].Add(&part.Log)
			}
		}
	}
	s.series = map[string]*seriesCode{}
	for name, series := range gathered {
		log, warnings := series.Log()
		s.series[name] = &seriesCode{log, warnings, firstPaths[name]}
	}
}

// partsOf lists the recordings of a file.
func partsOf(rec *ingest.Recording) []*ingest.Recording {
	return append([]*ingest.Recording{rec}, rec.Joined...)
}

// codeOf returns the log that a recording's samples are looked up in, and adds to its warnings.
func codeOf(rec *ingest.Recording) *codeindex.Log {
	log := *cmp.Or(rec.SeriesLog, &rec.Log)
	log.Frames, log.Host = rec.Log.Frames, rec.Log.Host
	rec.Warnings = append(rec.Warnings, buffer.ApplyMoves(&log)...)
	return &log
}

// startJobs starts a job for each recording of an input.
func startJobs(ctx context.Context, in ingest.Input, cfg *config.Config, library *objfile.Library) []*job {
	first := startJob(ctx, in, cfg, library)
	jobs := []*job{first}
	if first.err != nil {
		return jobs
	}
	holder := first.rec
	for _, part := range first.rec.Joined {
		// The file must stay open until its last job ends.
		part.Close, holder.Close = holder.Close, nil
		holder = part
		jobs = append(jobs, startJob(ctx, opened(in, part, nil), cfg, library))
	}
	return jobs
}
