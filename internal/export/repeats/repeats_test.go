package repeats

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// The export's tests have pyarrow, and so the reference decoder, read these frames too.
func TestFramesExpandToTheirValues(t *testing.T) {
	decoder, _ := zstd.NewReader(nil)
	defer decoder.Close()
	random := rand.New(rand.NewPCG(1, 2))
	var f Finder
	for _, c := range []struct {
		situation             string
		rows, depth, distinct int
		mostBytesPerItem      float64
	}{
		{"one item", 1, 1, 1, 30},
		{"a few", 3, 4, 5, 12},
		{"all the same", 9000, 30, 1, 0.5},
		{"few stacks", 20_000, 6, 2, 1.5},
		{"nothing repeats", 3000, 30, 1 << 16, 8.1},
		{"rows longer than blocks", 3, 100_000, 1, 0.01},
		{"short repeats", 2000, 100, 40, 8},
	} {
		values := make([]uint64, c.distinct)
		for i := range values {
			values[i] = random.Uint64() >> random.IntN(64)
		}
		items, offsets := []uint32(nil), []uint32{0}
		for range c.rows {
			for range 1 + random.IntN(c.depth) {
				items = append(items, uint32(random.IntN(c.distinct)))
			}
			offsets = append(offsets, uint32(len(items)))
		}
		f.Find(items, offsets)
		for _, width := range []int{4, 8} {
			var want []byte
			for _, item := range items {
				want = binary.LittleEndian.AppendUint64(want, values[item])[:len(want)+width]
			}
			frame := f.AppendFrame(nil, values, width)
			got, err := decoder.DecodeAll(frame, nil)
			if err != nil || !bytes.Equal(got, want) || float64(len(frame)) > c.mostBytesPerItem*float64(len(items)) {
				t.Errorf("%s, %d wide: %d items take %d bytes and expand to %d; error %v", c.situation, width, len(items), len(frame), len(got), err)
			}
		}
	}
}
