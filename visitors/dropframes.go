package visitors

import (
	"errors"
	"slices"

	"github.com/stackmend/stackmend/samples"
)

var dropFramesDefinition = Definition{
	Name:  "drop-frames",
	Doc:   "Removes frames, so that their time counts as their caller's.",
	New:   func() Visitor { return &dropFrames{} },
	Needs: needsNames,
}

type dropFrames struct {
	Functions patterns `yaml:"functions" doc:"regular expressions for the functions to drop, inlined or not"`
	Modules   patterns `yaml:"modules" doc:"regular expressions for the paths of modules to drop"`
}

func (v *dropFrames) Validate() error {
	if len(v.Functions)+len(v.Modules) == 0 {
		return errors.New("give functions or modules")
	}
	return nil
}

func (v *dropFrames) Steps(in *Input) []Step {
	return []Step{rewriteLines(in, "dropped a frame", func(f *samples.Frame, lines []samples.Line) []samples.Line {
		if f.Module != nil && v.Modules.match(f.Module.Path) {
			return nil
		}
		return slices.DeleteFunc(lines, func(l samples.Line) bool { return v.Functions.match(l.Function) })
	})}
}
