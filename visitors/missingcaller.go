package visitors

import (
	"slices"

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
	if in.Source.Finished {
		return nil
	}
	mender := in.mender()
	marker, callSite := slices.Index(v.Sources, "marker"), slices.Index(v.Sources, "call-site")
	if !in.isObserved {
		in.isObserved = true
		steps = append(steps, Step{Evidence: mender.Observe})
	}
	// The marker differs from sample to sample, so it has a step of its own. That one always comes
	// first, and steps back where call sites go before it: each gap is then mended, and counted, once.
	if marker >= 0 {
		steps = append(steps, markerStep(mender, 0 <= callSite && callSite < marker))
	}
	with := fixups.Filling{CallSites: callSite >= 0, Placeholder: v.Placeholder}
	return append(steps, Step{Stack: func(s *Stack) { s.Frames = mender.MendGaps(s.Frames, with, s.Code, s) }})
}

func markerStep(mender *fixups.Mender, afterCallSites bool) Step {
	return Step{
		Wants: func(b *samples.Batch) bool { return len(b.Marker) > 0 },
		Sample: func(s *Sample) {
			sample, frames := s.Batch.Row(s.Row), s.Frames()
			if mended := mender.InsertMarker(frames, &sample, afterCallSites, s.Code, s); len(mended) != len(frames) {
				s.SetFrames(mended)
			}
		},
	}
}
