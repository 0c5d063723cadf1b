package stackmend

import (
	"context"

	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/internal/engine"
)

// Merge sums results into one, which appears whole or not at all. A directory stands for the
// results below it, and [Stream] for standard input or output. A request that cannot be met is
// a [UsageError].
func Merge(paths []string, output string, options export.Options) error {
	_, err := engine.Merge(context.Background(), paths, output, options)
	return err
}
