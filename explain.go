package stackmend

import (
	"context"

	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/internal/engine"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
)

// Choice picks the samples to explain.
type Choice struct {
	// Match accepts a sample by its number, its columns, and its stack after the chain, which is
	// nil if it was dropped. If Match is nil, a sample stands for each of the most common repairs.
	Match func(number int64, s *samples.Sample, mended []*samples.Frame) bool
	// Limit is the most samples to explain.
	Limit int
}

// Explain runs the chain over an input, and follows the chosen samples through it.
func Explain(ctx context.Context, in Input, cfg *config.Config, choice Choice) ([]visitors.Explanation, error) {
	explanations, _, err := engine.Explain(ctx, in, cfg, engine.Choice(choice))
	return explanations, err
}
