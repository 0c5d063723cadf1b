package stackmend

import (
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/internal/engine"
)

// Merge sums pprof results into one, which appears whole or not at all. A directory stands for the
// .pb.gz files below it, and [Stream] for standard input or output. A request that cannot be met is
// a [UsageError].
func Merge(paths []string, output string, options export.Options) error {
	return engine.Merge(paths, output, options)
}
