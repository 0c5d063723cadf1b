package top

import (
	"cmp"
	"strconv"

	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/internal/validtext"
	"github.com/stackmend/stackmend/samples"
)

const unknown = "[unknown]"

var groupings = map[By]tally.Grouping{
	ByProcess: {Source: true, Process: true, IDs: samples.HasPID},
	ByThread:  {Source: true, Process: true, Thread: true, IDs: samples.HasPID | samples.HasTID},
}

func groupKey(by By, g tally.Group) Key {
	key := Key{Name: cmp.Or(g.Process, unknown), PID: g.IDText(samples.HasPID), TID: g.IDText(samples.HasTID)}
	if by == ByThread {
		key.Name, key.Process = cmp.Or(g.Thread, unknown), g.Process
	}
	return key
}

// frameKeys reduces each physical frame to the keys of its functions, inlined ones too.
type frameKeys struct {
	query Query
	keys  tally.Numbering[Key]
	// functions has all names, if callers are asked for.
	functions tally.Numbering[string]
	// frames are innermost first.
	frames       [][]keyedFunction
	frameNumbers tally.HashNumbering
}

// keyedFunction has no padding, so that it can be hashed as bytes.
type keyedFunction struct{ key, function uint32 }

func (t *frameKeys) number(f *samples.Frame) uint32 {
	frame := tally.Map(f.Shown(), func(line samples.Line) (own keyedFunction) {
		own.key, _ = t.keys.Number(keyOf(t.query.By, f, line))
		if t.query.CallersOf != "" {
			own.function, _ = t.functions.Number(validtext.String(line.Function))
		}
		return own
	})
	number, isNew := t.frameNumbers.Number(memo.Hash(memo.Bytes(frame)))
	if isNew {
		t.frames = append(t.frames, frame)
	}
	return number
}

func keyOf(by By, f *samples.Frame, line samples.Line) Key {
	function := validtext.String(line.Function)
	switch by {
	case ByFunction:
		return Key{Name: function}
	case ByLine:
		place := cmp.Or(validtext.String(line.File), unknown)
		if line.Line > 0 {
			place += ":" + strconv.Itoa(line.Line)
		}
		return Key{Name: place, Function: function}
	case ByModule:
		return Key{Name: moduleOf(f, function)}
	}
	return Key{}
}

func moduleOf(f *samples.Frame, function string) string {
	switch {
	case f.Module != nil && f.Module.Path != "":
		return validtext.String(f.Module.Path)
	case f.Origin == samples.Gap || f.Origin == samples.Label || len(f.Lines) == 0:
		return function
	case f.HasAddress():
		return "[generated code]"
	}
	return "[no module]"
}

// appendListed appends the keys that a stack counts for, innermost first. startsAtLeaf says that
// the first of them is that of the leaf or, in a list of callers, of the leaf's caller.
func (t *frameKeys) appendListed(keys, stack []uint32) (_ []uint32, startsAtLeaf bool) {
	if t.query.CallersOf == "" {
		for _, frame := range stack {
			for _, own := range t.frames[frame] {
				keys = append(keys, own.key)
			}
		}
		return keys, true
	}
	depth, isCaller := 0, false
	for _, frame := range stack {
		for _, own := range t.frames[frame] {
			if isCaller {
				keys = append(keys, own.key)
				startsAtLeaf = startsAtLeaf || depth == 1
			}
			isCaller = t.functions.Values[own.function] == t.query.CallersOf
			depth++
		}
	}
	return keys, startsAtLeaf
}
