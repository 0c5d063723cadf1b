package export

import (
	"unsafe"

	"github.com/stackmend/stackmend/samples"
	"github.com/zeebo/xxh3"
)

// numbering numbers values from 0, in order of first appearance. Its zero value is empty.
type numbering[T comparable] struct {
	values  []T
	numbers map[T]uint32
}

func (n *numbering[T]) number(value T) (number uint32, isNew bool) {
	if number, ok := n.numbers[value]; ok {
		return number, false
	}
	if n.numbers == nil {
		n.numbers = map[T]uint32{}
	}
	number = uint32(len(n.values))
	n.numbers[value] = number
	n.values = append(n.values, value)
	return number, true
}

// slot returns element i of a slice, which it extends with zeros as needed.
func slot[T any, I ~uint32](s *[]T, i I) *T {
	if missing := int(i) + 1 - len(*s); missing > 0 {
		*s = append(*s, make([]T, missing)...)
	}
	return &(*s)[i]
}

// stackTable holds the distinct stacks of all inputs, in terms of an output's own frames.
type stackTable struct {
	// numberFrame is called once for each frame of an input.
	numberFrame func(*samples.Frame) uint32
	// stacks are lists of frame numbers, innermost first.
	stacks [][]uint32

	byDigest map[xxh3.Uint128]uint32
	// frames has, by FrameID, a frame's number plus one.
	frames []uint32
	// spare is where the next stacks are cut from.
	spare []uint32
}

func newStackTable(numberFrame func(*samples.Frame) uint32) *stackTable {
	return &stackTable{numberFrame: numberFrame, byDigest: map[xxh3.Uint128]uint32{}}
}

func (t *stackTable) nextInput() { t.frames = nil }

func (t *stackTable) number(stack *samples.Stack) uint32 {
	const spareFrames = 16 << 10
	depth := stack.Len()
	if len(t.spare) < depth {
		t.spare = make([]uint32, max(depth, spareFrames))
	}
	numbers := t.spare[:depth:depth]
	for i, id := range stack.FrameIDs() {
		frame := slot(&t.frames, id)
		if *frame == 0 {
			*frame = t.numberFrame(stack.Frame(i)) + 1
		}
		numbers[i] = *frame - 1
	}
	digest := xxh3.Hash128(bytesOf(numbers))
	number, ok := t.byDigest[digest]
	if !ok {
		number = uint32(len(t.stacks))
		t.byDigest[digest] = number
		t.stacks, t.spare = append(t.stacks, numbers), t.spare[depth:]
	}
	return number
}

// bytesOf returns the memory of numbers. All supported processors are little-endian, as the file
// formats are.
func bytesOf[T uint8 | uint16 | uint32 | uint64](numbers []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(numbers))), len(numbers)*int(unsafe.Sizeof(T(0))))
}
