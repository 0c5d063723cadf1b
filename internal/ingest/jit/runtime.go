package jit

import (
	"cmp"
	"time"

	"github.com/stackmend/stackmend/codeindex"
)

// runtimes are those whose ways are known. The code of any other keeps its names as they are.
var runtimes = []*runtime{
	&v8,
	&dotNet,
	&dart,
	&hotSpot,
	&cPython,
}

// runtime is what is particular to one writer of side files.
type runtime struct {
	// recognizes reports whether a name can only have come from this runtime.
	recognizes func(name string) bool
	// undecorate splits code's Name into Name, File, Line and Tier, so that the first three are the
	// same for all tiers of a function. It sets the kind, and drops lines that are no source's.
	undecorate func(*codeindex.Code)
	// amend corrects what only the whole of a file shows. It may be nil.
	amend func([]codeindex.Code)
	// lateness says of each load, in order of time, how long its code can have run before it was
	// stamped. It is nil for a runtime that announces code first.
	lateness func([]codeindex.Code) []time.Duration
}

// undecorate applies the ways of a file's runtime to all its code.
func (f *sideFile) undecorate() {
	f.runtime = runtimeOf(f.code)
	for i := range f.code {
		f.runtime.describe(&f.code[i])
	}
	if f.runtime.amend != nil {
		f.runtime.amend(f.code)
	}
}

// runtimeOf recognizes the writer of a file by the first name that gives it away.
func runtimeOf(code []codeindex.Code) *runtime {
	for i := range code {
		for _, r := range runtimes {
			if r.recognizes(code[i].Name) {
				return r
			}
		}
	}
	return &runtime{undecorate: func(*codeindex.Code) {}}
}

func (r *runtime) describe(code *codeindex.Code) {
	announced := code.Name
	r.undecorate(code)
	code.Name = cmp.Or(code.Name, announced, "[unknown]")
	if code.Name != announced {
		code.SystemName = announced
	}
	var soundFile string
	for i, line := range code.Lines {
		if line.File != soundFile && isGarbled(line.File) {
			code.Lines[i] = codeindex.CodeLine{Offset: line.Offset}
		} else {
			soundFile = line.File
		}
	}
	if code.File == "" && len(code.Lines) > 0 && code.Lines[0].Offset == 0 {
		code.File, code.Line = code.Lines[0].File, int(code.Lines[0].Line)
	}
}
