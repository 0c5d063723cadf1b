// Package repeats compresses, with zstd, many columns that repeat themselves in the same places.
//
// Each field of a table's frames is a look-up by one list of numbers, the items. Wherever the items
// repeat, every field does. A general compressor would have to be given each field in full and find those
// places again, which takes several times as long as the rest of a run. Here they are found once:
//
//	items      7 1 2   9 1 2   7 1 2
//	steps      4 new, then copy 2 from 3 back; then copy 3 from 6 back
//	a field    values[7], values[1], values[2], values[9], and the same steps
//
// So a field costs one look-up for each item that is new. The format is that of RFC 8878.
package repeats

import (
	"slices"

	"github.com/stackmend/stackmend/internal/memo"
	"github.com/zeebo/xxh3"
)

// step is some new items, and then a copy of earlier ones. All three count items.
type step struct{ fresh, copied, distance int }

// Finder finds where a list of items repeats itself. It keeps its memory from one list to the next.
type Finder struct {
	items []uint32
	// These hold the last place, plus one, of a whole row, of longItems items and of shortItems items,
	// by a hash of them.
	rows, long, short [1 << hashBits]uint32

	steps []step
	// end is where the steps end, and fresh are the items that they do not copy.
	end   int
	fresh []uint32
	// plans has the steps as zstd blocks, by the width of a value.
	plans map[int][]block
	coder literalCoder
}

const (
	hashBits              = 15
	shortItems, longItems = 2, 6
)

// Find takes the items of some rows. Row i's run from offsets[i] to offsets[i+1].
func (f *Finder) Find(items, offsets []uint32) {
	f.items, f.steps, f.end, f.fresh, f.plans = items, f.steps[:0], 0, f.fresh[:0], map[int][]block{}
	clear(f.rows[:])
	clear(f.long[:])
	clear(f.short[:])
	for i, end := range offsets[1:] {
		f.findInRow(int(offsets[i]), int(end))
	}
	f.addStep(len(items), 0, 0)
}

func (f *Finder) findInRow(start, end int) {
	row := f.items[start:end]
	if from := swap(&f.rows, xxh3.Hash(memo.Bytes(row)), start); from >= 0 && len(row) >= shortItems {
		if slices.Equal(f.items[from:from+len(row)], row) {
			f.addStep(start, len(row), start-from)
			return
		}
	}
	for at := start; at < min(end, len(f.items)-longItems); at++ {
		next := f.items[at : at+longItems]
		shortHash := mix(0, next[0], next[1])
		longHash := mix(mix(shortHash, next[2], next[3]), next[4], next[5])
		long, short := swap(&f.long, longHash, at), swap(&f.short, shortHash, at)
		if at < f.end {
			continue // copied already, but later rows may copy from here
		}
		from, length := long, f.matchLength(long, at, end)
		if other := f.matchLength(short, at, end); other > length {
			from, length = short, other
		}
		if length >= shortItems {
			f.addStep(at, length, at-from)
		}
	}
}

func mix(hash uint64, a, b uint32) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	return (hash>>32 ^ hash ^ (uint64(a)<<32 | uint64(b))) * goldenRatio
}

// swap notes a place under a hash, and returns the one that the table held, or -1.
func swap(table *[1 << hashBits]uint32, hash uint64, at int) int {
	slot := &table[hash>>(64-hashBits)]
	earlier := int(*slot) - 1
	*slot = uint32(at) + 1
	return earlier
}

// matchLength counts the items from at up to end that equal those from an earlier place on.
func (f *Finder) matchLength(from, at, end int) (length int) {
	if from < 0 {
		return 0
	}
	for at+length < end && f.items[from+length] == f.items[at+length] {
		length++
	}
	return length
}

func (f *Finder) addStep(at, copied, distance int) {
	if last := len(f.steps) - 1; at == f.end && last >= 0 && f.steps[last].distance == distance {
		f.steps[last].copied += copied
	} else {
		f.steps = memo.Append(f.steps, step{at - f.end, copied, distance})
		f.fresh = memo.Append(f.fresh, f.items[f.end:at]...)
	}
	f.end = at + copied
}
