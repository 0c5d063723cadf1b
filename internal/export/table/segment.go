package table

import (
	"slices"

	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// A segment is as large as DuckDB's own row groups, unless deep stacks fill it sooner. Readers can skip
// it by time and source, and it is long enough to be worth a seek and a footer entry.
const (
	segmentRows    = 120 << 10
	segmentItems   = 8 << 20
	segmentEntries = 256 << 10
	// leastSegmentRows is the size from which a segment ends with its input.
	leastSegmentRows = 16 << 10
)

// segment collects the distinct values that its rows refer to.
type segment struct {
	// number counts the segments before this one.
	number      int
	rows, items int
	groups      tally.Numbering[tally.Group]
	leaves      tally.Numbering[string]
	labels      tally.Numbering[label]
	entries     []entry

	// details has an item for each group.
	details []groupDetails
	// hashes has each entry's share in a stack_id.
	hashes []uint64
	// leafNumbers has each entry's place among the leaves plus one, or zero if it was never a leaf.
	leafNumbers []uint32

	// places has, by FrameID, the entries of the current input's frames.
	places []entryRange
	// stack is memory for the hashes of one stack after another.
	stack []uint64
}

// groupDetails is what each row of a group repeats.
type groupDetails struct {
	labels   []uint32
	textSize int
}

// entryRange is zero for a frame that has no entries yet.
type entryRange struct{ start, end uint32 }

func (s *segment) isFull() bool {
	return s.rows >= segmentRows || s.items >= segmentItems || len(s.entries) >= segmentEntries
}

// reset begins the next segment, and keeps the memory.
func (s *segment) reset() {
	s.number++
	s.rows, s.items = 0, 0
	s.groups.Reset()
	s.leaves.Reset()
	s.labels.Reset()
	s.entries, s.details, s.hashes, s.leafNumbers = s.entries[:0], s.details[:0], s.hashes[:0], s.leafNumbers[:0]
	s.forgetFrames()
}

// forgetFrames is for when the frames of another table follow.
func (s *segment) forgetFrames() { s.places = s.places[:0] }

func (s *segment) groupNumber(g tally.Group) uint32 {
	number, isNew := s.groups.Number(g)
	if !isNew {
		return number
	}
	details := groupDetails{textSize: len(g.Source) + len(g.Host) + len(g.Process) + len(g.Thread) + len(g.Event.Name) + len(g.Event.Unit)}
	for key, value := range g.Labels.All() {
		labelNumber, _ := s.labels.Number(label{key, value})
		details.labels = append(details.labels, labelNumber)
		details.textSize += len(key) + len(value)
	}
	s.details = append(s.details, details)
	return number
}

// appendItems appends the numbers of the entries of some frames.
func (s *segment) appendItems(items []uint32, table *samples.Table, frames []samples.FrameID) []uint32 {
	for _, id := range frames {
		if int(id) >= len(s.places) || s.places[id].end == 0 {
			*tally.Slot(&s.places, id) = s.addFrame(table.FrameByID(id))
		}
		for place := s.places[id]; place.start < place.end; place.start++ {
			items = memo.Append(items, place.start)
		}
	}
	return items
}

func (s *segment) addFrame(f *samples.Frame) entryRange {
	start := len(s.entries)
	s.entries = appendEntries(s.entries, f)
	for i := start; i < len(s.entries); i++ {
		s.hashes = memo.Append(s.hashes, s.entries[i].hash())
		s.leafNumbers = memo.Append(s.leafNumbers, 0)
	}
	return entryRange{uint32(start), uint32(len(s.entries))}
}

// describe sets what a row says of its stack.
func (s *segment) describe(r *row, items []uint32) {
	s.stack = s.stack[:0]
	for _, item := range items {
		s.stack = append(s.stack, s.hashes[item])
	}
	r.set(stackIDNumber, stackID(s.stack), true)
	r.set(truncatedNumber, uint64(bit(s.isTruncated(items))), true)
	leaf := &s.leafNumbers[items[0]]
	if *leaf == 0 {
		number, _ := s.leaves.Number(s.entries[items[0]].function)
		*leaf = number + 1
	}
	r.leaf = *leaf - 1
}

// isTruncated looks past the frames that label-frames has put below a stack's root.
func (s *segment) isTruncated(items []uint32) bool {
	for _, item := range slices.Backward(items) {
		if e := &s.entries[item]; e.origin != samples.Label {
			return e.origin == samples.Gap && e.function == samples.Truncated
		}
	}
	return false
}
