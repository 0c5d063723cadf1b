package table

import (
	"cmp"
	"encoding/binary"

	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/internal/validtext"
	"github.com/stackmend/stackmend/samples"
	"github.com/zeebo/xxh3"
)

// chunk holds the rows of one record batch or row group, with each distinct frame and label once.
type chunk struct {
	// number counts the chunks of a file from 1.
	number  int
	rows    []row
	entries []entry
	labels  tally.Numbering[label]
	// frameLists index entries, and labelLists labels.
	frameLists, labelLists lists
	// textSize counts the bytes of text that the rows repeat.
	textSize int
}

// lists has a list of items for each row: row i's runs from offsets[i] to offsets[i+1].
type lists struct{ offsets, items []uint32 }

type row struct {
	tally.Group
	time, wall, weight, count int64
	pc, sp, fp, marker        uint64
	stackID                   int64
	leaf                      string
	hasWall, truncated        bool
}

type label struct{ key, value string }

// entry is an item of the frames column: one function of a frame, inlined or not.
type entry struct {
	samples.Line
	module, buildID                         string
	address, offset                         uint64
	hasAddress, hasOffset, inlined, checked bool
	origin                                  samples.Origin
}

// frameEntries is a frame as the frames column shows it. It points to nothing of its input.
type frameEntries struct {
	entries []entry
	// hashes are the entries' shares in a stack_id.
	hashes []uint64
	// In the chunk of this number, the entries begin at first.
	chunk int
	first uint32
}

func newFrameEntries(f *samples.Frame) *frameEntries {
	shared := entry{address: f.Address.Raw, hasAddress: f.HasAddress(), origin: f.Origin}
	if f.Module != nil && f.HasAddress() {
		shared.module, shared.buildID = f.Module.Path, f.Module.BuildID
		shared.offset, shared.hasOffset = f.Offset(), true
	}
	lines := f.Shown()
	frame := &frameEntries{entries: make([]entry, len(lines)), hashes: make([]uint64, len(lines))}
	for i, line := range lines {
		e := shared
		e.Line, e.inlined = line, i < len(lines)-1
		e.checked = e.inlined || f.Checked
		e.Function, e.File = validtext.String(e.Function), validtext.String(e.File)
		frame.hashes[i] = e.hash(len(f.Lines) > 0)
		frame.entries[i] = e
	}
	return frame
}

// hash covers only what stays the same from run to run and from host to host. Stored stack_ids
// depend on it.
func (e *entry) hash(named bool) uint64 {
	identity := make([]byte, 0, 512)
	if named {
		identity = append(append(append(identity, e.Function...), 0), e.File...)
		return xxh3.Hash(binary.LittleEndian.AppendUint64(identity, uint64(e.Line.Line)))
	}
	identity = append(append(identity, 0), cmp.Or(e.buildID, e.module)...)
	return xxh3.Hash(binary.LittleEndian.AppendUint64(identity, e.offset))
}

func stackID(frames []*frameEntries) int64 {
	hashes := make([]uint64, 0, 256)
	for _, f := range frames {
		hashes = append(hashes, f.hashes...)
	}
	return int64(xxh3.Hash(memo.Bytes(hashes)))
}

// inputFrames has the entries of one input's frames.
type inputFrames struct {
	table *samples.Table
	// known is by FrameID.
	known []*frameEntries
	ids   []samples.FrameID
	stack []*frameEntries
}

// of returns the frames of a stack, which are valid until the next call.
func (in *inputFrames) of(stack samples.StackID) []*frameEntries {
	in.ids, in.stack = in.table.AppendFrameIDs(in.ids[:0], stack), in.stack[:0]
	for _, id := range in.ids {
		frame := tally.Slot(&in.known, id)
		if *frame == nil {
			*frame = newFrameEntries(in.table.FrameByID(id))
		}
		in.stack = append(in.stack, *frame)
	}
	return in.stack
}

// reset empties the chunk and keeps its memory.
func (c *chunk) reset(number int) {
	*c = chunk{
		number: number, rows: c.rows[:0], entries: c.entries[:0],
		frameLists: lists{append(c.frameLists.offsets[:0], 0), c.frameLists.items[:0]},
		labelLists: lists{append(c.labelLists.offsets[:0], 0), c.labelLists.items[:0]},
	}
}

// add appends a row, whose leaf and truncated flag it takes from the frames.
func (c *chunk) add(r *row, frames []*frameEntries) {
	items := c.frameLists.items
	for _, f := range frames {
		if f.chunk != c.number {
			f.chunk, f.first = c.number, uint32(len(c.entries))
			c.entries = append(c.entries, f.entries...)
		}
		for i := range uint32(len(f.entries)) {
			items = append(items, f.first+i)
		}
	}
	c.frameLists.items = items
	for len(frames) > 1 && frames[len(frames)-1].entries[0].origin == samples.Label {
		frames = frames[:len(frames)-1]
	}
	root := &frames[len(frames)-1].entries[0]
	r.leaf, r.truncated = frames[0].entries[0].Function, root.origin == samples.Gap && root.Function == samples.Truncated
	c.endRow(r)
}

// addAgain appends a row that has the stack of an earlier one.
func (c *chunk) addAgain(r *row, earlier uint32) {
	frames := &c.frameLists
	frames.items = append(frames.items, frames.items[frames.offsets[earlier]:frames.offsets[earlier+1]]...)
	r.leaf, r.truncated = c.rows[earlier].leaf, c.rows[earlier].truncated
	c.endRow(r)
}

func (c *chunk) endRow(r *row) {
	for key, value := range r.Labels.All() {
		number, _ := c.labels.Number(label{key, value})
		c.labelLists.items = append(c.labelLists.items, number)
		c.textSize += len(key) + len(value)
	}
	c.frameLists.endRow()
	c.labelLists.endRow()
	c.rows = append(c.rows, *r)
	c.textSize += len(r.Source) + len(r.Process) + len(r.Thread) + len(r.Event.Name) + len(r.Event.Unit) + len(r.leaf)
}

// isFull bounds the memory of a chunk, and keeps its sizes far within 32 bits.
func (c *chunk) isFull() bool {
	return len(c.rows) >= 32<<10 || len(c.frameLists.items)+len(c.labelLists.items) >= 256<<10 || c.textSize >= 8<<20
}

// listsOf returns the lists of a column that is no scalar.
func (c *chunk) listsOf(s shape) lists {
	if s == labelMap {
		return c.labelLists
	}
	return c.frameLists
}

func (l *lists) endRow() { l.offsets = append(l.offsets, uint32(len(l.items))) }
