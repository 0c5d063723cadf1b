package samples

import (
	"encoding/binary"
	"hash/maphash"
	"slices"
	"sync/atomic"

	"github.com/stackmend/stackmend/internal/memo"
	"github.com/zeebo/xxh3"
)

// Table interns the frames and stacks of one input, so that equal ones are the same pointer.
// Its zero value is empty, and it is safe for concurrent use.
type Table struct {
	frames     memo.Map[Digest, FrameID]
	stacks     memo.Map[Digest, StackID]
	framesByID memo.Array[Frame]
	stacksByID memo.Array[Stack]

	frameCount, stackCount atomic.Uint32
}

var frameSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

type frameKey struct {
	address Address
	module  *Module
	region  any
	lines   xxh3.Uint128
	origin  Origin
	stale   bool
}

// Frame returns the table's frame that equals f. The table keeps f.Lines.
func (t *Table) Frame(f Frame) *Frame {
	key := frameKey{f.Address, f.Module, f.Region, hashLines(f.Lines), f.Origin, f.Stale}
	digest := Digest{maphash.Comparable(frameSeeds[0], key), maphash.Comparable(frameSeeds[1], key)}
	id := t.frames.Intern(digest, func() FrameID {
		f.id = FrameID(t.frameCount.Add(1) - 1)
		*t.framesByID.At(uint32(f.id)) = f
		return f.id
	})
	return t.framesByID.At(uint32(id))
}

// Gap returns the placeholder [MissingCaller] or [Truncated].
func (t *Table) Gap(name string) *Frame {
	return t.Frame(Frame{Origin: Gap, Lines: []Line{{Function: name}}})
}

func hashLines(lines []Line) xxh3.Uint128 {
	encoded := make([]byte, 0, 1024)
	for _, l := range lines {
		for _, text := range [...]string{l.Function, l.SystemName, l.File, l.Tier} {
			encoded = append(binary.AppendUvarint(encoded, uint64(len(text))), text...)
		}
		encoded = binary.AppendVarint(binary.AppendVarint(encoded, int64(l.Line)), int64(l.StartLine))
	}
	return xxh3.Hash128(encoded)
}

// Intern returns the number of the stack of the given frames, which must be the table's own.
func (t *Table) Intern(frames []*Frame) StackID {
	ids := slices.Grow(make([]FrameID, 0, 160), len(frames))[:len(frames)]
	for i, f := range frames {
		ids[i] = f.id
	}
	return t.stacks.Intern(digestOf(ids), func() StackID {
		id := StackID(t.stackCount.Add(1) - 1)
		*t.stacksByID.At(uint32(id)) = Stack{t, append([]FrameID(nil), ids...), id}
		return id
	})
}

// Stack returns the stack of a number that came from [Table.Intern].
func (t *Table) Stack(id StackID) *Stack { return t.stacksByID.At(uint32(id)) }

// Stack is an interned list of frames, innermost first. One that reaches an export is not empty.
type Stack struct {
	table  *Table
	frames []FrameID
	id     StackID
}

// StackID numbers the stacks of a table from 0, in an order that differs from run to run.
type StackID uint32

// ID returns the stack's number in its table.
func (s *Stack) ID() StackID { return s.id }

// Len returns the number of frames.
func (s *Stack) Len() int { return len(s.frames) }

// Frame returns frame i, counted from the innermost.
func (s *Stack) Frame(i int) *Frame { return s.table.framesByID.At(uint32(s.frames[i])) }

// FrameIDs returns the numbers of the stack's frames, which the caller must not change.
func (s *Stack) FrameIDs() []FrameID { return s.frames }

// AppendFrames appends the stack's frames to dst.
func (s *Stack) AppendFrames(dst []*Frame) []*Frame {
	for i := range s.frames {
		dst = append(dst, s.Frame(i))
	}
	return dst
}
