package samples

import (
	"hash/maphash"
	"slices"
	"sync/atomic"

	"github.com/stackmend/stackmend/internal/memo"
)

// Table holds the frames and stacks of one input. Its zero value is empty, and it is safe for
// concurrent use.
type Table struct {
	frameIndex memo.Index
	frames     memo.Array[Frame]
	// frameCounts is by [stageOf].
	frameCounts [stages]atomic.Uint32
	stacks      memo.Lists[FrameID]
}

var frameSeed = maphash.MakeSeed()

// Frame interns a frame: for equal ones it returns the same pointer. The table keeps f.Lines.
func (t *Table) Frame(f Frame) *Frame {
	key := memo.Key(maphash.Comparable(frameSeed, f.Module), uint64(f.Region))
	key = memo.Key(memo.Key(key, f.Address.Raw), uint64(f.Doubt)<<32|uint64(f.Address.Kind)<<24|uint64(f.Address.Mode)<<16|uint64(f.Origin)<<8)
	key = memo.Key(key, f.FunctionOffset)
	if f.Stale {
		key++
	}
	if f.Checked {
		key += 2
	}
	for _, l := range f.Lines {
		for _, text := range [...]string{l.Function, l.SystemName, l.File, l.Tier} {
			key = memo.Key(key, memo.HashString(text))
		}
		key = memo.Key(memo.Key(key, uint64(l.Line)), uint64(l.StartLine))
	}
	return t.frames.Get(t.frameIndex.Intern(key, func() uint32 { return uint32(t.AddFrame(f).id) }))
}

// AddFrame is like Frame, but quicker, for it does not look for an equal one. It is for what a
// [PerFrame] will remember.
func (t *Table) AddFrame(f Frame) *Frame {
	stage := stageOf(&f)
	n := t.frameCounts[stage].Add(1) - 1
	f.id = FrameID((n/memo.PageSize*stages+stage)*memo.PageSize + n%memo.PageSize)
	added := t.frames.At(uint32(f.id))
	*added = f
	return added
}

const stages = 3

// stageOf says how far a frame has come: an address is checked, and then named. Most of what is kept by
// ID concerns the frames of one stage, so each stage has whole pages of IDs.
func stageOf(f *Frame) uint32 {
	switch {
	case len(f.Lines) > 0 || f.FunctionOffset != 0:
		return 2
	case f.Checked:
		return 1
	}
	return 0
}

// FrameByID returns the frame of an ID.
func (t *Table) FrameByID(id FrameID) *Frame { return t.frames.Get(uint32(id)) }

// StackID numbers the stacks of a table from 1, with few gaps, in an order that differs from run
// to run. Equal stacks may have several IDs. One that reaches an export is not empty.
type StackID uint32

// AppendFrameIDs appends the IDs of a stack's frames to dst, innermost first.
func (t *Table) AppendFrameIDs(dst []FrameID, stack StackID) []FrameID {
	return t.stacks.Append(dst, uint32(stack-1))
}

// StackAdder returns a function that stores a stack of the table's own frames. It belongs to one
// goroutine. For a stack that may recur, as one can with every sample, it looks for an equal one that
// was stored so, and returns that one's ID.
func (t *Table) StackAdder() func(frames []*Frame, mayRecur bool) StackID {
	lists := t.stacks.Writer()
	var ids []FrameID
	return func(frames []*Frame, mayRecur bool) StackID {
		ids = slices.Grow(ids[:0], len(frames))[:len(frames)]
		for i, f := range frames {
			ids[i] = f.id
		}
		if mayRecur {
			return StackID(lists.Intern(ids) + 1)
		}
		return StackID(lists.Add(ids) + 1)
	}
}
