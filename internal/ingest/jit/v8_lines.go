package jit

import (
	"slices"

	"github.com/stackmend/stackmend/codeindex"
)

// The line table of V8's optimized code has the lines of inlined functions too. It says neither
// which function they are in nor through which calls it was inlined, so no true stack can be made of
// them. Such code keeps the name of the function that was compiled, and has no line.

// v8Function identifies a function in all its tiers.
type v8Function struct {
	name, file string
	line       int
}

// dropInlinedLines leaves each function only the lines that are shown to be its own.
func dropInlinedLines(code []codeindex.Code) {
	// The baseline compiler inlines nothing, so its tables list each function's own lines.
	ownLines := map[v8Function]map[int32]bool{}
	starts := map[string][]int{}
	for i := range code {
		c := &code[i]
		starts[c.File] = append(starts[c.File], c.Line)
		if c.Tier == "baseline" && len(c.Lines) > 0 {
			own := map[int32]bool{int32(c.Line): true}
			for _, l := range c.Lines {
				own[l.Line] = true
			}
			ownLines[v8Function{c.Name, c.File, c.Line}] = own
		}
	}
	for _, lines := range starts {
		slices.Sort(lines)
	}
	for i := range code {
		c := &code[i]
		if c.File == "" || c.Tier != "optimized" && c.Tier != "maglev" {
			continue
		}
		own := ownLines[v8Function{c.Name, c.File, c.Line}]
		// Without them, a function surely has only the lines up to where the next one begins.
		next, _ := slices.BinarySearch(starts[c.File], c.Line+1)
		isOwn := func(line int32) bool {
			if own != nil {
				return own[line]
			}
			return int(line) >= c.Line && (next == len(starts[c.File]) || int(line) < starts[c.File][next])
		}
		for j, l := range c.Lines {
			if !isOwn(l.Line) {
				c.Lines[j] = codeindex.CodeLine{Offset: l.Offset}
			}
		}
	}
}
