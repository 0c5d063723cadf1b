package calltree

import (
	"slices"

	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/internal/validtext"
	"github.com/stackmend/stackmend/samples"
)

// Frame is a line of one function. It has no address, so all samples on a line share it.
type Frame struct {
	Function, File  string
	Line, StartLine int
	// Module is a path, or empty for generated code and for frames that stand for no code.
	Module, BuildID string
	// InlineDepth is 0 for a function that was called, 1 for one inlined into that, and so on.
	InlineDepth int
	Origin      samples.Origin
	IsKernel    bool
	// IsUnchecked is set if nothing shows that the frame above it in the tree is its caller.
	IsUnchecked bool
	// Doubt is the cause of that, or of a placeholder.
	Doubt samples.Doubt
}

// frameTable splits the inputs' physical frames into frames.
type frameTable struct {
	frames tally.Numbering[Frame]
	// physical lists the frames of each physical one, outermost first.
	physical        [][]uint32
	physicalNumbers tally.HashNumbering
}

func (t *frameTable) numberPhysical(f *samples.Frame) uint32 {
	var frames []uint32
	for _, line := range slices.Backward(f.Shown()) {
		frame, _ := t.frames.Number(newFrame(f, line, len(frames)))
		frames = append(frames, frame)
	}
	number, isNew := t.physicalNumbers.Number(memo.Hash(memo.Bytes(frames)))
	if isNew {
		t.physical = append(t.physical, frames)
	}
	return number
}

func newFrame(f *samples.Frame, line samples.Line, inlineDepth int) Frame {
	frame := Frame{
		Function: validtext.String(line.Function), File: validtext.String(line.File),
		Line: line.Line, StartLine: line.StartLine,
		InlineDepth: inlineDepth, Origin: f.Origin, IsKernel: f.Address.Mode == samples.Kernel,
	}
	if f.Module != nil {
		frame.Module, frame.BuildID = validtext.String(f.Module.Path), f.Module.BuildID
	}
	if inlineDepth == 0 {
		frame.IsUnchecked = !f.Checked && f.Origin != samples.Gap && f.Origin != samples.Label
		frame.Doubt = f.Doubt
	}
	return frame
}

// under returns the form that a frame takes below another. A frame below a placeholder claims no
// caller, and so has no link that could be in doubt.
func (t *frameTable) under(above, frame uint32) uint32 {
	if t.frames.Values[above].Origin != samples.Gap || !t.frames.Values[frame].IsUnchecked {
		return frame
	}
	plain := t.frames.Values[frame]
	plain.IsUnchecked, plain.Doubt = false, samples.NoDoubt
	number, _ := t.frames.Number(plain)
	return number
}

// IsInserted reports whether a repair put the frame into its stack.
func (f Frame) IsInserted() bool {
	switch f.Origin {
	case samples.Sampled, samples.Gap, samples.Label, samples.Visitor:
		return false
	}
	return true
}
