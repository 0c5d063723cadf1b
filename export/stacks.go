package export

import (
	"slices"

	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
	"github.com/zeebo/xxh3"
)

// stackTable holds the distinct stacks of all inputs, in terms of an output's own frames.
type stackTable struct {
	// numberFrame is called once for each frame of an input.
	numberFrame func(*samples.Frame) uint32
	// inputs have, by FrameID, the number of each of their frames plus one.
	inputs [][]uint32

	stacks   memo.Array[tableStack]
	byDigest digestIndex
	scratch  []uint32
	digests  []xxh3.Uint128
}

// tableStack borrows the frame IDs of a stack's first appearance, which lead to nothing else of
// that input. A copy would be most of an export's memory.
type tableStack struct {
	frames []samples.FrameID
	input  uint32
}

func (t *stackTable) nextInput() { t.inputs = append(t.inputs, nil) }

func (t *stackTable) appendNumbers(dst []uint32, stacks []*samples.Stack) []uint32 {
	t.digests = t.digests[:0]
	for _, stack := range stacks {
		t.digests = append(t.digests, t.digest(stack))
	}
	t.byDigest.warm(t.digests)
	for i, digest := range t.digests {
		number, isNew := t.byDigest.number(digest)
		if isNew {
			*t.stacks.At(number) = tableStack{stacks[i].FrameIDs(), uint32(len(t.inputs) - 1)}
		}
		dst = append(dst, number)
	}
	return dst
}

func (t *stackTable) digest(stack *samples.Stack) xxh3.Uint128 {
	input := len(t.inputs) - 1
	known, ids := t.inputs[input], stack.FrameIDs()
	numbers := slices.Grow(t.scratch[:0], len(ids))[:len(ids)]
	for i, id := range ids {
		if int(id) >= len(known) || known[id] == 0 {
			*slot(&t.inputs[input], id) = t.numberFrame(stack.Frame(i)) + 1
			known = t.inputs[input]
		}
		numbers[i] = known[id]
	}
	t.scratch = numbers
	return xxh3.Hash128(bytesOf(numbers))
}

// appendFrames appends the numbers of a stack's frames, innermost first.
func (t *stackTable) appendFrames(dst []uint32, number uint32) []uint32 {
	stack := t.stacks.At(number)
	known := t.inputs[stack.input]
	for _, id := range stack.frames {
		dst = append(dst, known[id]-1)
	}
	return dst
}
