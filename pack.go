package stackmend

import (
	"context"

	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/internal/engine"
)

// Packed tells what [Pack] wrote.
type Packed struct {
	Samples int64
	// Warnings are the input's.
	Warnings []string
}

// Pack writes an input, with the code of its jitdumps and perf maps, as a sample buffer: in Arrow
// to a path that ends in .buffer, in JSON Lines to one that ends in .jsonl or to [Stream]. The file
// appears whole or not at all, and only its owner may read it if it holds stack bytes.
func Pack(ctx context.Context, in Input, path string, cfg *config.Config) (*Packed, error) {
	count, warnings, err := engine.Pack(ctx, in, path, cfg)
	if err != nil {
		return nil, err
	}
	return &Packed{count, warnings}, nil
}
