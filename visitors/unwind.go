package visitors

import (
	"github.com/stackmend/stackmend/samples"
)

var unwindDefinition = Definition{
	Name:   "unwind",
	Doc:    "Reads the callers from each sample's stack bytes or link register.",
	New:    func() Visitor { return &unwind{} },
	Before: []string{"missing-caller", "symbolize", "root-truncation", "code-timestamp", "label-frames"},
}

type unwind struct{}

func (*unwind) Steps(in *Input) []Step {
	if in.Source.Finished {
		return nil
	}
	mender := in.mender()
	return []Step{{
		Wants: func(b *samples.Batch) bool { return len(b.StackBytes) > 0 || len(b.LR) > 0 },
		Sample: func(s *Sample) {
			sample := s.Batch.Row(s.Row)
			s.SetFrames(mender.Unwind(s.Frames(), &sample, s.Code, s))
		},
	}}
}
