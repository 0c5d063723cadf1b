package codeindex

import (
	"cmp"
	"slices"
	"sort"

	"github.com/stackmend/stackmend/samples"
)

// Inline is a range of a code object that belongs to a function which was inlined there. An inline
// that lies in another was called by it; of two with the same range, the first calls the second.
type Inline struct {
	// Offset counts from the start of the code object.
	Offset, Size uint32
	Name         string
	// File and Line say where the inlined function begins.
	File string
	Line int
	// CallLine is the line of the call to it, in the function around it.
	CallLine int
}

// lines names an address of the code: the functions inlined there, if wanted, and then the code's own.
func (c *Code) lines(address uint64, inlines bool) []samples.Line {
	offset := address - c.Start
	lines := []samples.Line{c.ownLine()}
	// tableFrom is where the innermost function so far begins. Earlier entries of the line table are not its own.
	tableFrom := uint32(0)
	for _, in := range c.Inlines {
		if uint64(in.Offset) > offset {
			break
		}
		if offset-uint64(in.Offset) >= uint64(in.Size) {
			continue
		}
		caller := &lines[len(lines)-1]
		caller.Line = cmp.Or(in.CallLine, caller.Line)
		if !inlines {
			return lines
		}
		tableFrom = in.Offset
		lines = append(lines, samples.Line{
			Function: in.Name, SystemName: in.Name, File: in.File, Line: in.Line, StartLine: in.Line, Tier: c.Tier,
		})
	}
	c.setPosition(&lines[len(lines)-1], tableFrom, offset)
	slices.Reverse(lines)
	return lines
}

// setPosition takes a position from the line table's entry for an offset, unless that begins before from.
func (c *Code) setPosition(line *samples.Line, from uint32, offset uint64) {
	n := sort.Search(len(c.Lines), func(i int) bool { return uint64(c.Lines[i].Offset) > offset })
	if n > 0 && c.Lines[n-1].Offset >= from {
		line.File, line.Line = cmp.Or(c.Lines[n-1].File, line.File), int(c.Lines[n-1].Line)
	}
}
