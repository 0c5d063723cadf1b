package jit

import (
	"cmp"
	"context"
	"slices"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

// hit is a sample's time, and its innermost address in user code.
type hit struct {
	time int64
	pc   uint64
}

// eachHit makes a pass over the samples of the wanted processes.
func eachHit(ctx context.Context, rec *ingest.Recording, wants func(pid int64) bool, use func(pid int64, h hit)) error {
	var chain []samples.Address
	isUserCode := func(a samples.Address) bool { return a.Mode == samples.User && a.Kind != samples.Named }
	return eachBatch(ctx, rec, func(batch *samples.Batch) {
		for row, pid := range batch.PID {
			if !wants(pid) {
				continue
			}
			chain, _ = batch.AppendChain(chain[:0], row)
			if i := slices.IndexFunc(chain, isUserCode); i >= 0 {
				use(pid, hit{batch.Time[row], chain[i].Attribution()})
			}
		}
	})
}

// eachBatch makes a pass over a recording's samples.
func eachBatch(ctx context.Context, rec *ingest.Recording, use func(*samples.Batch)) error {
	for chunk := range rec.Chunks {
		free, err := chunk.Read(use)
		free()
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}
