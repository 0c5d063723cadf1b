package visitors_test

import (
	"testing"

	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors"
	"github.com/stackmend/stackmend/visitors/visitortest"
)

// own is a visitor of a user's, with one step.
type own struct{ step visitors.Step }

func (v *own) Steps(*visitors.Input) []visitors.Step { return []visitors.Step{v.step} }

func ownDefinition(step visitors.Step) visitors.Definition {
	return visitors.Definition{Name: "own", New: func() visitors.Visitor { return &own{step} }}
}

func TestAnOwnVisitorMayTreatFramesAsValues(t *testing.T) {
	named := func(function string) []samples.Line { return []samples.Line{{Function: function}} }
	for _, c := range []struct {
		name, want string
		edit       func(*visitors.Stack)
	}{
		{"Rename", "leaf x walk main", func(s *visitors.Stack) { s.Rename(1, "x") }},
		{"Insert", "x leaf walk walk main", func(s *visitors.Stack) { s.Insert(0, "x") }},
		{"a literal", "leaf walk walk main x", func(s *visitors.Stack) { s.Frames = append(s.Frames, &samples.Frame{Lines: named("x")}) }},
		{"an empty literal", "leaf walk walk main [unknown]", func(s *visitors.Stack) { s.Frames = append(s.Frames, &samples.Frame{}) }},
		{"nil", "walk walk main", func(s *visitors.Stack) { s.Frames[0] = nil }},
		{"an edited copy", "x walk walk main", func(s *visitors.Stack) {
			frame := *s.Frames[0]
			frame.Lines = named("x")
			s.Frames[0] = &frame
		}},
		{"in place, in one frame of a recursion", "leaf walk x main", func(s *visitors.Stack) { s.Frames[2].Lines[0].Function = "x" }},
	} {
		t.Run(c.name, func(t *testing.T) {
			inSampleStep := func(s *visitors.Sample) {
				stack := visitors.Stack{Frames: s.Frames()}
				c.edit(&stack)
				s.SetFrames(stack.Frames)
			}
			for _, step := range []visitors.Step{{Stack: c.edit}, {Sample: inSampleStep}} {
				if got := visitortest.Run(t, "[default, own]", "leaf walk walk main", ownDefinition(step)); got != c.want {
					t.Errorf("got %q, want %q", got, c.want)
				}
			}
		})
	}
}

func TestALinkPastADroppedFrameIsCheckedOnlyIfBothPartsWere(t *testing.T) {
	for _, glueIsChecked := range []bool{true, false} {
		var leafIsChecked bool
		mark := ownDefinition(visitors.Step{Stack: func(s *visitors.Stack) { s.Frames[0].Checked, s.Frames[1].Checked = true, glueIsChecked }})
		look := ownDefinition(visitors.Step{Stack: func(s *visitors.Stack) { leafIsChecked = s.Frames[0].Checked }})
		look.Name = "look"
		visitortest.Run(t, "[symbolize, own, drop-frames: {functions: [glue]}, look]", "leaf glue main", mark, look)
		if leafIsChecked != glueIsChecked {
			t.Errorf("with glue checked %v, the leaf is checked %v", glueIsChecked, leafIsChecked)
		}
	}
}
