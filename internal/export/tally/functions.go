package tally

import (
	"slices"

	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// Functions is a tally for outputs that show one event, and nothing of a frame but the names of its
// functions.
type Functions struct {
	*Tally
	Names Numbering[string]

	show func(string) string
	// frames are lists of numbers in Names, outermost first.
	frames       [][]uint32
	frameNumbers HashNumbering
	scratch      []uint32

	wanted string
	notes  []string
}

// NewFunctions returns a tally in which a function is called show(its name).
func NewFunctions(o Options, show func(string) string) *Functions {
	t := &Functions{wanted: o.Event, show: show}
	t.Tally = New(o.Grouping(Grouping{}), &Stacks{NumberFrame: t.numberFrame})
	return t
}

func (t *Functions) numberFrame(f *samples.Frame) uint32 {
	var names []uint32
	for _, line := range slices.Backward(f.Shown()) {
		name, _ := t.Names.Number(t.show(line.Function))
		names = append(names, name)
	}
	number, isNew := t.frameNumbers.Number(memo.Hash(memo.Bytes(names)))
	if isNew {
		t.frames = append(t.frames, names)
	}
	return number
}

// ChooseEvent returns the one event that the output shows, and its sums.
func (t *Functions) ChooseEvent() (*Event, []*Sum, error) {
	chosen, err := t.Events.Choose(t.wanted)
	if err != nil {
		return nil, nil, err
	}
	t.notes = t.Events.NotesOn(chosen)
	isOther := func(s *Sum) bool { return t.GroupOf(s).Event != chosen }
	return chosen, slices.DeleteFunc(slices.Collect(t.Sums.All()), isOther), nil
}

// Notes says which event was taken, if there were several.
func (t *Functions) Notes() []string { return t.notes }

// AppendNames appends the numbers of a stack's functions, root first.
func (t *Functions) AppendNames(dst []uint32, stack uint32) []uint32 {
	t.scratch = t.Stacks.AppendFrames(t.scratch[:0], stack)
	for _, frame := range slices.Backward(t.scratch) {
		dst = append(dst, t.frames[frame]...)
	}
	return dst
}
