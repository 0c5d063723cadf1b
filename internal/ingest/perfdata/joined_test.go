package perfdata

import (
	"slices"
	"testing"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

func TestJoinedRecordingsAreAllRead(t *testing.T) {
	forms := map[string]testFile{"file": {}, "pipe": {pipe: true}, "killed": {killed: true}}
	for firstName, first := range forms {
		for secondName, second := range forms {
			first.records, second.records = story(3), story(5)
			rec, err := Format.Read(ingest.NewFile(slices.Concat(first.bytes(), second.bytes(), first.bytes())), ingest.Options{})
			if err != nil {
				t.Fatalf("%s and %s: %v", firstName, secondName, err)
			}
			var counts []int
			for _, part := range append([]*ingest.Recording{rec}, rec.Joined...) {
				count := 0
				for chunk := range part.Chunks {
					free, _ := chunk.Read(func(b *samples.Batch) { count += b.Len() })
					free()
				}
				counts = append(counts, count)
			}
			if err := rec.Close(); err != nil || !slices.Equal(counts, []int{3, 5, 3}) {
				t.Errorf("%s and %s: got %v samples, and %v", firstName, secondName, counts, err)
			}
		}
	}
}
