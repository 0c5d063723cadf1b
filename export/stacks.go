package export

import (
	"slices"

	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// stackTable holds the distinct stacks of all inputs, in terms of an output's own frames.
type stackTable struct {
	// numberFrame is called once for each frame of an input.
	numberFrame func(*samples.Frame) uint32
	numbers     hashNumbering
	// copied are the stacks of earlier inputs. Those that the current one adds follow them, and are
	// only borrowed: a copy would be a large part of a run's memory.
	copied      memo.Lists[uint32]
	copiedCount uint32
	borrowed    *memo.Array[samples.StackID]

	input *samples.Table
	// known has, by FrameID, the number of each of the input's frames plus one.
	known   []uint32
	scratch []uint32
	writer  *memo.ListWriter[uint32]
}

func (t *stackTable) nextInput(input *samples.Table) {
	if t.writer == nil {
		t.writer = t.copied.Writer()
	}
	for number := t.copiedCount; number < t.numbers.count; number++ {
		t.scratch = t.appendFrames(t.scratch[:0], number)
		t.writer.Add(t.scratch)
	}
	t.copiedCount, t.borrowed, t.input, t.known = t.numbers.count, new(memo.Array[samples.StackID]), input, nil
}

func (t *stackTable) appendNumbers(dst []uint32, stacks []samples.StackID) []uint32 {
	hashes := make([]uint64, 0, memo.WarmKeys)
	for _, stack := range stacks {
		t.scratch = t.translate(t.scratch[:0], stack)
		hashes = append(hashes, memo.Hash(memo.Bytes(t.scratch)))
	}
	t.numbers.index.Warm(hashes)
	for i, hash := range hashes {
		number, isNew := t.numbers.number(hash)
		if dst = append(dst, number); isNew {
			*t.borrowed.At(number - t.copiedCount) = stacks[i]
		}
	}
	return dst
}

// translate appends the numbers of the frames of one of the input's stacks.
func (t *stackTable) translate(dst []uint32, stack samples.StackID) []uint32 {
	ids, known := t.input.AppendFrameIDs(make([]samples.FrameID, 0, 160), stack), t.known
	dst = slices.Grow(dst, len(ids))
	numbers := dst[len(dst):][:len(ids)]
	for i, id := range ids {
		if int(id) >= len(known) || known[id] == 0 {
			*slot(&t.known, id) = t.numberFrame(t.input.FrameByID(id)) + 1
			known = t.known
		}
		numbers[i] = known[id] - 1
	}
	return dst[:len(dst)+len(ids)]
}

// appendFrames appends the numbers of a stack's frames, innermost first. All cores may call it at
// once.
func (t *stackTable) appendFrames(dst []uint32, number uint32) []uint32 {
	if number < t.copiedCount {
		return t.copied.Append(dst, number)
	}
	return t.translate(dst, *t.borrowed.Get(number - t.copiedCount))
}
