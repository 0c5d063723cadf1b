// Package program reads the machine code of one input: which function holds a frame's address,
// where that frame keeps its return address, and whom a call instruction calls.
//
// Package framestate analyses bytes, and package objfile finds them in a binary. This one joins
// both to the code index, which knows where each binary and each piece of generated code lay in a
// process. Package fixups repairs stacks with the answers. All of it is safe for concurrent use.
package program

import (
	"sync/atomic"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// Program is the machine code of an index. Nothing is read until it is asked about.
type Program struct {
	*codeindex.Index
	// Arch is the processor that the input's generated code is for, or "".
	Arch samples.Arch

	sites     samples.PerFrame[*Site]
	functions memo.Map[functionKey, *Function]
	targets   memo.Timed[codeindex.Span, *Function]
	bindings  memo.Once[bindingKey, []*Function]
	imported  memo.Once[*codeindex.Region, map[*Function]objfile.Places]
	callbacks memo.Once[*codeindex.Region, []*Function]
	pointedAt memo.Once[pointedAtKey, pointedAt]

	functionCount atomic.Uint32
}

// New returns the program of an index.
func New(index *codeindex.Index, arch samples.Arch) *Program {
	return &Program{Index: index, Arch: arch}
}
