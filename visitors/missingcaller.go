package visitors

import (
	"github.com/stackmend/stackmend/fixups"
	"github.com/stackmend/stackmend/samples"
)

var missingCallerDefinition = Definition{
	Name:   "missing-caller",
	Doc:    "Puts back the caller that a frame-pointer walk skips when a function has no frame.",
	New:    func() Visitor { return &missingCaller{Sources: []string{"marker", "call-site"}, Placeholder: true} },
	Before: []string{"symbolize", "label-frames"},
}

type missingCaller struct {
	Sources     []string `yaml:"sources" choices:"marker,call-site" doc:"the first that answers wins"`
	Placeholder bool     `yaml:"placeholder" doc:"show [missing caller] where no source answers"`
}

func (v *missingCaller) Steps(*Input) (steps []Step) {
	for _, source := range v.Sources {
		if source == "marker" {
			steps = append(steps, markerStep)
		}
	}
	return steps
}

var markerStep = Step{
	Wants: func(b *samples.Batch) bool { return len(b.Marker) > 0 },
	Sample: func(s *Sample) {
		sample, frames := s.Batch.Row(s.Row), s.Frames()
		if mended := fixups.InsertMarker(frames, &sample, s.Code, s); len(mended) != len(frames) {
			s.SetFrames(mended)
		}
	},
}
