// Package naming gives frames their names: each by its own address, and then those of folded
// functions by their callers.
package naming

import (
	"slices"

	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/samples"
)

// Named returns a copy of a frame with its lines or, if it has no name, the start of its function.
func (n *Namer) Named(f *samples.Frame) samples.Frame {
	named, region := *f, n.Code.RegionOf(f)
	if region == nil || len(f.Lines) > 0 {
		return named
	}
	named.Lines = adjusted(f, region.Lines(f.Address, n.Inlines && HasPosition(f)))
	if len(named.Lines) > 0 {
		return named
	}
	if file, address, ok := n.locate(f); ok {
		named.FunctionOffset = file.FunctionOffset(address)
	}
	return named
}

// HasPosition is false for a frame from a repair that finds a function, and not a call in it.
func HasPosition(f *samples.Frame) bool {
	return f.Origin != samples.Marker && f.Origin != samples.CallSite && f.Origin != samples.TailCall
}

// adjusted takes from the lines of a frame's address what is not known to be true of the frame.
func adjusted(f *samples.Frame, lines []samples.Line) []samples.Line {
	if HasPosition(f) && !f.Stale {
		return lines
	}
	lines = slices.Clone(lines)
	for i := range lines {
		if !HasPosition(f) {
			lines[i].Line = 0
		}
		if f.Stale {
			lines[i].Function, lines[i].SystemName = "[stale] "+lines[i].Function, ""
		}
	}
	return lines
}

// locate returns the binary that holds a frame's code, and the frame's address in it.
func (n *Namer) locate(f *samples.Frame) (file *objfile.File, address uint64, ok bool) {
	region := n.Code.RegionOf(f)
	if region == nil || region.Code != nil || f.Stale {
		return nil, 0, false
	}
	return region.Locate(f.Address.Attribution())
}
