package visitors

import (
	"slices"

	"github.com/stackmend/stackmend/samples"
)

var codeTimestampDefinition = Definition{
	Name: "code-timestamp",
	Doc:  "Keeps the name of code that was not live at a sample's time out of its stack.",
	New:  func() Visitor { return &codeTimestamp{Action: "rename"} },
}

type codeTimestamp struct {
	Action string `yaml:"action" choices:"rename,drop-frame,drop-sample" doc:"what becomes of such a frame"`
}

func (v *codeTimestamp) Steps(in *Input) []Step {
	isStale := func(f *samples.Frame) bool { return f.Stale }
	var renamed samples.PerFrame[*samples.Frame]
	rename := func(f *samples.Frame) *samples.Frame {
		// Without its module, no later tool can give it the dead name either.
		frame := *f
		frame.Module, frame.Lines = nil, []samples.Line{{Function: "[collected]"}}
		return in.Code.Table.Frame(frame)
	}
	return []Step{{Stack: func(s *Stack) {
		if !slices.ContainsFunc(s.Frames, isStale) {
			return
		}
		if s.Explaining() {
			explainStale(s)
		}
		switch v.Action {
		case "drop-sample":
			s.Drop("in code that was not live")
		case "drop-frame":
			kept := s.Frames[:0]
			for _, f := range s.Frames {
				if f.Stale {
					passOver(in, kept, f)
				} else {
					kept = append(kept, f)
				}
			}
			s.Frames = kept
			s.Count("dropped a frame of code that was not live")
		default:
			for i, f := range s.Frames {
				if f.Stale {
					s.Frames[i] = *renamed.Get(f, rename)
				}
			}
			s.Count("renamed a frame of code that was not live")
		}
	}}}
}

func explainStale(s *Stack) {
	for _, f := range s.Frames {
		if f.Stale {
			s.Explain("no code was live at %#x at the sample's time", f.Address.Attribution())
		}
	}
}
