package visitors

import (
	"slices"

	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

var labelFramesDefinition = Definition{
	Name: "label-frames",
	Doc:  "Shows the values of labels as root frames.",
	New:  func() Visitor { return &labelFrames{Labels: []string{"user_tag", "vm_tag"}} },
}

type labelFrames struct {
	Labels []string `yaml:"labels" doc:"the labels to show, outermost first; process and thread count as labels"`
}

func (v *labelFrames) Steps(in *Input) []Step {
	var frames memo.Map[string, *samples.Frame]
	frameOf := func(value string) *samples.Frame {
		return frames.Intern(value, func() *samples.Frame {
			return in.Code.Table.Frame(samples.Frame{Origin: samples.Label, Lines: []samples.Line{{Function: value}}})
		})
	}
	return []Step{{Sample: func(s *Sample) {
		stack := s.Frames()
		depth := len(stack)
		for _, key := range slices.Backward(v.Labels) {
			if value := labelOf(s, key); value != "" {
				stack = append(stack, frameOf(value))
			}
		}
		if len(stack) == depth {
			s.Decline("the sample has none of the labels")
			return
		}
		s.SetFrames(stack)
		s.Count("added a label's frame")
	}}}
}

func labelOf(s *Sample, key string) string {
	value, ok := s.Batch.Labels.At(s.Row).Get(key)
	switch {
	case !ok && key == "process":
		return s.Batch.Names[s.Row].Process
	case !ok && key == "thread":
		return s.Batch.Names[s.Row].Thread
	}
	return value
}
