package visitors

import (
	"errors"
	"regexp"

	"github.com/stackmend/stackmend/samples"
)

var renameDefinition = Definition{
	Name:  "rename",
	Doc:   "Rewrites function names.",
	New:   func() Visitor { return &rename{} },
	Needs: needsNames,
}

type rename struct {
	From *regexp.Regexp `yaml:"from" doc:"a regular expression; each match is replaced"`
	To   string         `yaml:"to" doc:"the replacement, in which ${1} is the first group"`
}

func (v *rename) Validate() error {
	if v.From == nil {
		return errors.New("give from and to")
	}
	return nil
}

func (v *rename) Steps(in *Input) []Step {
	return []Step{rewriteLines(in, "renamed a frame", func(_ *samples.Frame, lines []samples.Line) []samples.Line {
		for i, l := range lines {
			// With its linker's name, pprof would show the old name again.
			if name := v.From.ReplaceAllString(l.Function, v.To); name != l.Function && name != "" {
				lines[i].Function, lines[i].SystemName = name, ""
			}
		}
		return lines
	})}
}
