package chain

import (
	"reflect"
	"slices"

	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
)

// isBuiltin reports whether a visitor is one of ours, which take their frames from the table and
// never edit one.
func isBuiltin(v visitors.Visitor) bool {
	t := reflect.TypeOf(v)
	return t.Kind() == reflect.Pointer && t.Elem().PkgPath() == reflect.TypeFor[visitors.Step]().PkgPath()
}

// copies lets a visitor of the user's own treat frames as plain values. The table's frames are
// shared by all stacks and goroutines, so the visitor is lent copies, and whatever it leaves in the
// stack is interned afterwards. It belongs to one goroutine.
type copies struct {
	table *samples.Table
	// spares holds, by ID, a copy of each frame, until a step edits it.
	spares memo.Array[spare]
	// lent are the table's frames whose copies the step at work may have edited.
	lent []*samples.Frame
}

type spare struct {
	copy *samples.Frame
	// isLent makes each frame of a recursion get a copy of its own.
	isLent bool
}

// lend replaces each of the table's frames by a copy.
func (c *copies) lend(frames []*samples.Frame) {
	c.lent = append(c.lent, frames...)
	for i, f := range frames {
		s := c.spares.At(uint32(f.ID()))
		if s.copy == nil || s.isLent {
			s.copy = cloned(f)
		}
		frames[i], s.isLent = s.copy, true
	}
}

// adopt returns the table's frames for those that a step has left. A nil frame is taken as removed.
func (c *copies) adopt(dst, frames []*samples.Frame) []*samples.Frame {
	for _, f := range frames {
		if f != nil {
			dst = append(dst, c.interned(f))
		}
	}
	return dst
}

func (c *copies) interned(f *samples.Frame) *samples.Frame {
	if s := c.spares.Peek(uint32(f.ID())); s != nil && s.copy != nil {
		if original := c.table.FrameByID(f.ID()); f.Equal(original) {
			return original
		}
	}
	f = cloned(f)
	if f.Address == (samples.Address{}) && f.Origin == samples.Sampled {
		f.Address.Kind, f.Origin = samples.Named, samples.Visitor
	}
	if !f.HasAddress() {
		f.Lines = f.Shown()
	}
	return c.table.Frame(*f)
}

// takeBack forgets the copies that a step has edited. The step may keep them.
func (c *copies) takeBack() {
	for _, f := range c.lent {
		s := c.spares.At(uint32(f.ID()))
		s.isLent = false
		if s.copy != nil && !f.Equal(s.copy) {
			s.copy = nil
		}
	}
	c.lent = c.lent[:0]
}

func cloned(f *samples.Frame) *samples.Frame {
	clone := *f
	clone.Lines = slices.Clone(f.Lines)
	return &clone
}
