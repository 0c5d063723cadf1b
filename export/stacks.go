package export

import (
	"slices"

	"github.com/stackmend/stackmend/samples"
	"github.com/zeebo/xxh3"
)

// stackTable holds the distinct stacks of all inputs, in terms of an output's own frames.
type stackTable struct {
	// numberFrame is called once for each frame of an input.
	numberFrame func(*samples.Frame) uint32
	// inputs have, by FrameID, the number of each of their frames plus one.
	inputs [][]uint32

	stacks  []tableStack
	byHash  keyIndex
	scratch []uint32
}

// tableStack borrows the frame IDs of a stack's first appearance, which lead to nothing else of
// that input. A copy would be most of an export's memory.
type tableStack struct {
	frames []samples.FrameID
	input  uint32
	// check holds more bits of the hash than byHash does.
	check uint32
}

func (t *stackTable) nextInput() { t.inputs = append(t.inputs, nil) }

func (t *stackTable) number(stack *samples.Stack) uint32 {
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
	for hash := xxh3.Hash128(bytesOf(numbers)); ; hash.Lo++ {
		number, isNew := t.byHash.number(hash.Lo)
		if isNew {
			*slot(&t.stacks, number) = tableStack{ids, uint32(input), uint32(hash.Hi)}
		}
		if t.stacks[number].check == uint32(hash.Hi) {
			return number
		}
	}
}

// appendFrames appends the numbers of a stack's frames, innermost first.
func (t *stackTable) appendFrames(dst []uint32, number uint32) []uint32 {
	stack := t.stacks[number]
	known := t.inputs[stack.input]
	for _, id := range stack.frames {
		dst = append(dst, known[id]-1)
	}
	return dst
}
