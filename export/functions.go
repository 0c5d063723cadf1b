package export

import (
	"slices"

	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// functionTally is a tally for outputs that show nothing of a frame but the names of its functions.
type functionTally struct {
	*tally
	table *stackTable
	names numbering[string]
	// frames are lists of numbers in names, outermost first.
	frames  [][]uint32
	frameAt numbering[string]
	scratch []uint32

	wanted string
	notes  []string
}

// newFunctionTally returns a tally in which a function is called show(its name).
func newFunctionTally(o Options, show func(string) string) *functionTally {
	t := &functionTally{wanted: o.Event}
	t.table = &stackTable{numberFrame: func(f *samples.Frame) uint32 {
		var names []uint32
		for _, line := range slices.Backward(f.Shown()) {
			name, _ := t.names.number(show(line.Function))
			names = append(names, name)
		}
		number, isNew := t.frameAt.number(string(memo.Bytes(names)))
		if isNew {
			t.frames = append(t.frames, names)
		}
		return number
	}}
	t.tally = newTally(o.grouping(grouping{}), t.table)
	return t
}

// chooseEvent returns the one event that the output shows, and its sums.
func (t *functionTally) chooseEvent() (*event, []*sum, error) {
	chosen, err := t.events.choose(t.wanted)
	if err != nil {
		return nil, nil, err
	}
	t.notes = t.events.notesOn(chosen)
	return chosen, slices.DeleteFunc(slices.Collect(t.sums.all()), func(s *sum) bool { return t.groupOf(s).event != chosen }), nil
}

// Notes says which event was taken, if there were several.
func (t *functionTally) Notes() []string { return t.notes }

// appendNames appends the numbers of a stack's functions, root first.
func (t *functionTally) appendNames(dst []uint32, stack uint32) []uint32 {
	t.scratch = t.table.appendFrames(t.scratch[:0], stack)
	for _, frame := range slices.Backward(t.scratch) {
		dst = append(dst, t.frames[frame]...)
	}
	return dst
}
