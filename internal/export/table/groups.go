package table

import (
	"hash/maphash"

	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// groupWriter writes a row for each stack_id and group.
type groupWriter struct {
	*table
	*tally.Tally
	// frames outlives the inputs' tables. Frames that differ only in where their code was loaded have one
	// copy, so that a fleet's recordings take no more memory than one.
	frames       samples.Table
	frameNumbers tally.HashNumbering
	// These have, by frame, its ID in that table and its entries' shares in a stack_id.
	ids    []samples.FrameID
	hashes [][]uint64

	entries []entry
	stack   []uint64
}

func newGroupWriter(t *table, grouping tally.Grouping) *groupWriter {
	w := &groupWriter{table: t}
	w.Tally = tally.New(grouping, &tally.Stacks{NumberFrame: w.numberFrame, Key: w.stackID})
	return w
}

var entrySeed = maphash.MakeSeed()

func (w *groupWriter) numberFrame(f *samples.Frame) uint32 {
	w.entries = appendEntries(w.entries[:0], f)
	var key uint64
	for _, e := range w.entries {
		e.address = 0
		key = memo.Key(key, maphash.Comparable(entrySeed, e))
	}
	number, isNew := w.frameNumbers.Number(key)
	if isNew {
		kept := *f
		kept.Region = 0
		if f.Module != nil {
			kept.Module = new(*f.Module)
		}
		w.ids = append(w.ids, w.frames.AddFrame(kept).ID())
		w.hashes = append(w.hashes, tally.Map(w.entries, func(e entry) uint64 { return e.hash() }))
	}
	return number
}

func (w *groupWriter) stackID(frames []uint32) uint64 {
	w.stack = w.stack[:0]
	for _, frame := range frames {
		w.stack = append(w.stack, w.hashes[frame]...)
	}
	return stackID(w.stack)
}

func (w *groupWriter) Close() error {
	var numbers []uint32
	for sum := range w.Sums.All() {
		group := w.GroupOf(sum)
		r := row{group: w.segment.groupNumber(*group)}
		r.set(weightNumber, uint64(sum.Weight), true)
		r.set(countNumber, uint64(sum.Count), true)
		r.setIDs(group.Has, group.PID, group.TID, group.CPU)
		numbers = w.Stacks.AppendFrames(numbers[:0], sum.Stack)
		w.addStack(&r, &w.frames, tally.Map(numbers, func(n uint32) samples.FrameID { return w.ids[n] }))
		if err := w.endRow(&r); err != nil {
			return err
		}
	}
	return w.finish(w.Events)
}
