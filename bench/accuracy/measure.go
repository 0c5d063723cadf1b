package main

import (
	"context"
	"log"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/bench/internal/workload"
)

// input is a row of a subject: a recording, as it is or as another recorder would have made it.
type input struct {
	name     string
	recorder recorder
	view     view
	// hasTruth is set if the true stacks are those of the same samples.
	hasTruth bool
}

func (s subject) inputs() []input {
	var list []input
	if s.truth == weRecord {
		list = []input{{"-g", ownRecording, view{chainAlone, s.perfMap}, true}}
	} else {
		list = []input{
			{"-g", perfDWARF, view{derive: chainAlone}, true},
			{"512 bytes", perfDWARF, view{derive: chainAndBytes(512)}, true},
		}
	}
	if s.truth == perfUnwinds {
		list = append(list, input{"chain and copy", perfDWARF, view{derive: followFramePointers}, true})
	}
	list = append(list, input{name: "dwarf", recorder: perfDWARF, hasTruth: s.truth == perfUnwinds})
	if s.recording == "" {
		list = append(list, input{name: "real -g", recorder: perfChain}, input{name: "record", recorder: ownRecording})
	}
	return slices.DeleteFunc(list, func(in input) bool {
		return *inputs != "" && !slices.Contains(strings.Split(*inputs, ","), in.name)
	})
}

func (s subject) measure(ctx context.Context) (rows []*score, _ error) {
	r := newReader(s.truth == perfUnwinds)
	defer r.close()
	truth, err := s.trueStacks(ctx, r)
	if err != nil {
		return nil, err
	}
	starts := threadStarts(truth)
	for _, in := range s.inputs() {
		path, err := s.record(ctx, in.recorder)
		if err != nil {
			return rows, err
		}
		ours, err := r.mended(ctx, path, in.view)
		if err != nil {
			return rows, err
		}
		row := newScore(s.Name, in.name)
		judges := judges{starts: starts, graph: s.hasGraph()}
		if in.hasTruth {
			judges.truth = truth
			perfs := truth
			if in.view.derive != nil {
				perfs, err = r.asSampled(ctx, path, in.view)
			}
			if err != nil {
				return rows, err
			}
			row.countCallers(truth, perfs, ours, strings.HasPrefix(s.Name, "dart"))
		}
		row.countStacks(ours, judges)
		rows = append(rows, row)
	}
	return rows, nil
}

func (s subject) trueStacks(ctx context.Context, r *reader) (stacks, error) {
	how := perfDWARF
	if s.truth == weRecord {
		how = ownRecording
	}
	path, err := s.record(ctx, how)
	switch {
	case err != nil:
		return nil, err
	case s.truth != perfUnwinds:
		return r.mended(ctx, path, view{})
	case !s.isScript():
		return r.perfScript(ctx, path)
	}
	// Of the many programs that a script runs, perf can unwind only some. We stand in for the rest.
	truth, err := r.mended(ctx, path, view{})
	if err != nil {
		return nil, err
	}
	perfs, err := r.perfScript(ctx, path)
	unwound := 0
	for id, sample := range perfs {
		if passesLibc(sample.stack) {
			truth[id] = sample
			unwound++
		}
	}
	log.Printf("%s: perf gives the truth for %s of the samples", s.Name, workload.Percent(unwound, len(perfs)))
	return truth, err
}
