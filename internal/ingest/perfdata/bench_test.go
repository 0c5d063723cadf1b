package perfdata

import (
	"os"
	"testing"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/input"
	"github.com/stackmend/stackmend/samples"
)

// BenchmarkRead makes both passes, on one core, over the recording that $PERF_DATA names.
func BenchmarkRead(b *testing.B) {
	path := os.Getenv("PERF_DATA")
	if path == "" {
		b.Skip("needs a recording in $PERF_DATA")
	}
	var batch samples.Batch
	for b.Loop() {
		rec, err := input.Open(b.Context(), path, []ingest.Format{Format}, ingest.Options{})
		if err != nil {
			b.Fatal(err)
		}
		for chunk := range rec.Chunks {
			batch.Reset()
			if release, err := chunk(&batch); err != nil {
				b.Fatal(err)
			} else if release != nil {
				release()
			}
		}
		_ = rec.Close()
	}
}
