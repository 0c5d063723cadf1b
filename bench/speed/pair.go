//go:build linux

package main

import (
	"context"
	"errors"
	"log"

	"github.com/stackmend/stackmend/bench/internal/corpus"
	"github.com/stackmend/stackmend/bench/internal/measure"
)

// pair is a row that sets one run of ours against another.
type pair struct {
	name  string
	sides [2]side
	costs []measure.Cost
}

type side struct {
	label string
	// command makes the input, and returns the command to measure.
	command func(context.Context, *bench) ([]string, error)
}

// running returns the side that runs a command on a recording, in the form that an extension names.
func running(label string, recording corpus.Recording, extension string, command func(b *bench, files []string) []string) side {
	return side{label, func(ctx context.Context, b *bench) ([]string, error) {
		files, err := b.files(ctx, recording, extension)
		return command(b, files), err
	}}
}

func toPprof(b *bench, files []string) []string { return b.process(files, pprof) }

// recorded returns the side that turns a recording into pprof.
func recorded(recording corpus.Recording) side {
	return running(recording.Name, recording, "", toPprof)
}

func (b *bench) measurePairs(ctx context.Context, prefix string, pairs []pair) (measured []pair) {
	for _, p := range pairs {
		if b.try(ctx, prefix+p.name, func() error { return b.measurePair(ctx, &p) }) {
			measured = append(measured, p)
		}
	}
	return measured
}

func (b *bench) measurePair(ctx context.Context, p *pair) error {
	var commands [][]string
	for _, side := range p.sides {
		command, err := side.command(ctx, b)
		if err != nil {
			return err
		}
		commands = append(commands, command)
	}
	var errs []error
	p.costs, errs = measure.Medians(ctx, b.budget, commands...)
	log.Printf("%s: %v, then %v", p.name, p.costs[0], p.costs[1])
	return errors.Join(errs...)
}
