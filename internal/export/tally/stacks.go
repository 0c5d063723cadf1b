package tally

import (
	"slices"

	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// Stacks holds the distinct stacks of all inputs, in terms of an output's own frames. Stacks that
// the output cannot tell apart have one number, whatever their IDs in the inputs' tables.
type Stacks struct {
	// NumberFrame is called once for each frame of an input, and returns the output's number for it.
	NumberFrame func(*samples.Frame) uint32
	// Key, if set, says which stacks count as one. The first of them stands for all. By default they
	// must have the same frames.
	Key func(frames []uint32) uint64

	numbers HashNumbering
	// copied holds the first copiedCount stacks, which earlier inputs brought.
	copied      memo.Lists[uint32]
	copiedCount uint32
	copier      *memo.ListWriter[uint32]
	input       *inputStacks
	scratch     []uint32
}

// inputStacks is what is known of the current input's table.
type inputStacks struct {
	table *samples.Table
	// frames and stacks translate its IDs. They hold a number plus one, and zero where it is not known.
	frames []uint32
	stacks memo.Array[uint32]
	// added are the stacks that this input was the first to have. They stay in its table for as long as
	// it lasts, since a copy would be a large part of a run's memory.
	added memo.Array[samples.StackID]
}

// Len returns the number of stacks.
func (t *Stacks) Len() int { return int(t.numbers.Count) }

// AppendNumbers appends the number of each row's stack. Batches must come in input order.
func (t *Stacks) AppendNumbers(dst []uint32, b *samples.Batch) []uint32 {
	if t.input == nil || t.input.table != b.Table {
		t.beginInput(b.Table)
	}
	for _, id := range b.Stack {
		known := t.input.stacks.At(uint32(id))
		if *known == 0 {
			*known = t.learn(id) + 1
		}
		dst = append(dst, *known-1)
	}
	return dst
}

// beginInput copies the stacks of the last input, so that its table can be let go.
func (t *Stacks) beginInput(table *samples.Table) {
	if t.copier == nil {
		t.copier = t.copied.Writer()
	}
	for number := t.copiedCount; number < t.numbers.Count; number++ {
		t.scratch = t.AppendFrames(t.scratch[:0], number)
		t.copier.Add(t.scratch)
	}
	t.copiedCount = t.numbers.Count
	t.input = &inputStacks{table: table}
}

// learn returns the number of a stack of the current input.
func (t *Stacks) learn(id samples.StackID) uint32 {
	t.scratch = t.translate(t.scratch[:0], id)
	number, isNew := t.numbers.Number(t.keyOf(t.scratch))
	if isNew {
		*t.input.added.At(number - t.copiedCount) = id
	}
	return number
}

func (t *Stacks) keyOf(frames []uint32) uint64 {
	if t.Key != nil {
		return t.Key(frames)
	}
	return memo.Hash(memo.Bytes(frames))
}

// translate appends the numbers of the frames of one of the input's stacks.
func (t *Stacks) translate(dst []uint32, stack samples.StackID) []uint32 {
	in := t.input
	ids := in.table.AppendFrameIDs(make([]samples.FrameID, 0, 160), stack)
	dst = slices.Grow(dst, len(ids))
	numbers, known := dst[len(dst):][:len(ids)], in.frames
	for i, id := range ids {
		if int(id) >= len(known) || known[id] == 0 {
			*Slot(&in.frames, id) = t.NumberFrame(in.table.FrameByID(id)) + 1
			known = in.frames
		}
		numbers[i] = known[id] - 1
	}
	return dst[:len(dst)+len(ids)]
}

// AppendFrames appends the numbers of a stack's frames, innermost first. All cores may call it at
// once.
func (t *Stacks) AppendFrames(dst []uint32, number uint32) []uint32 {
	if number < t.copiedCount {
		return t.copied.Append(dst, number)
	}
	return t.translate(dst, *t.input.added.Get(number - t.copiedCount))
}
