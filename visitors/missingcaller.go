package visitors

import (
	"github.com/stackmend/stackmend/fixups"
	"github.com/stackmend/stackmend/samples"
)

var missingCallerDefinition = Definition{
	Name:   "missing-caller",
	Doc:    "Puts back the caller that a frame-pointer walk skips when a function has no frame.",
	New:    func() Visitor { return &missingCaller{Sources: []string{"marker", "call-site"}, Placeholder: true} },
	Before: []string{"symbolize", "code-timestamp", "label-frames"},
}

type missingCaller struct {
	Sources     []string `yaml:"sources" choices:"marker,call-site" doc:"the first that answers wins"`
	Placeholder bool     `yaml:"placeholder" doc:"show [missing caller] where no source answers"`
}

func (v *missingCaller) Steps(in *Input) (steps []Step) {
	mender := in.mender()
	mendGaps := func(with fixups.Filling) Step {
		return Step{Stack: func(s *Stack) { s.Frames = mender.MendGaps(s.Frames, with, s.Code, s) }}
	}

	// A placeholder would leave no gap for a later source, so only the last step sets one.
	var last fixups.Filling
	for i, source := range v.Sources {
		switch {
		case source == "marker":
			steps = append(steps, markerStep)
		case i == len(v.Sources)-1:
			last.CallSites = fixups.NewCallSites(mender, in.Batches)
		default:
			steps = append(steps, mendGaps(fixups.Filling{CallSites: fixups.NewCallSites(mender, in.Batches)}))
		}
	}
	last.Placeholder = v.Placeholder
	return append(steps, mendGaps(last))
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
