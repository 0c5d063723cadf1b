package page

import (
	"github.com/stackmend/stackmend/internal/export/calltree"
	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/samples"
)

// The marks of a frame, as in web/marks.js.
const (
	inserted = 1 << iota
	placeholder
	unchecked
	inlined
	kernel
)

// frameTables hold each text once, and the frames in columns that index them.
type frameTables struct {
	Functions []string `json:"functions"`
	Modules   []string `json:"modules"`
	Files     []string `json:"files"`
	Notes     []string `json:"notes"`
	Frames    struct {
		Function []uint32 `json:"function"`
		Module   []uint32 `json:"module"`
		File     []uint32 `json:"file"`
		Line     []int    `json:"line"`
		Marks    []int    `json:"marks"`
		Found    []uint32 `json:"found"`
		Doubt    []uint32 `json:"doubt"`
	} `json:"frames"`
}

func frameTablesOf(frames []calltree.Frame) (t frameTables) {
	var functions, modules, files, notes tally.Numbering[string]
	column := func(texts *tally.Numbering[string], text func(calltree.Frame) string) []uint32 {
		return tally.Map(frames, func(f calltree.Frame) uint32 {
			number, _ := texts.Number(text(f))
			return number
		})
	}
	t.Frames.Function = column(&functions, func(f calltree.Frame) string { return f.Function })
	t.Frames.Module = column(&modules, func(f calltree.Frame) string { return f.Module })
	t.Frames.File = column(&files, func(f calltree.Frame) string { return f.File })
	t.Frames.Line = tally.Map(frames, func(f calltree.Frame) int { return max(0, f.Line) })
	t.Frames.Marks = tally.Map(frames, marksOf)
	t.Frames.Found = column(&notes, howFound)
	t.Frames.Doubt = column(&notes, whyUnchecked)
	t.Functions, t.Modules = orEmpty(functions.Values), orEmpty(modules.Values)
	t.Files, t.Notes = orEmpty(files.Values), orEmpty(notes.Values)
	return t
}

// orEmpty keeps a list from being null in JSON.
func orEmpty(texts []string) []string { return append([]string{}, texts...) }

func marksOf(f calltree.Frame) (marks int) {
	if f.IsInserted() {
		marks |= inserted
	}
	if f.Origin == samples.Gap {
		marks |= placeholder
	}
	if f.IsUnchecked {
		marks |= unchecked
	}
	if f.InlineDepth > 0 {
		marks |= inlined
	}
	if f.IsKernel {
		marks |= kernel
	}
	return marks
}

var originNotes = map[samples.Origin]string{
	samples.Sampled:  "Sampled: it was in the stack as recorded.",
	samples.Unwound:  "Inserted: its return address was read from the copy of the stack, or from the link register.",
	samples.Marker:   "Inserted: the VM's pc marker names it.",
	samples.CallSite: "Inserted: the call instruction in its caller names it.",
	samples.TailCall: "Inserted: its caller's call instruction names it, and it left by a tail call.",
	samples.Gap:      "A placeholder for frames that are not known",
	samples.Label:    "Made from a label of the sample.",
	samples.Visitor:  "Made by a visitor in the chain.",
}

var doubtNotes = map[samples.Doubt]string{
	samples.NoBinary:       "the binary was not found, or is not the recorded one",
	samples.NoCodeBytes:    "the recording does not hold the generated code",
	samples.UnreadableCode: "neither unwind data nor the instructions show the function's frame",
	samples.NoFramePointer: "the chain broke in code without frame pointers",
	samples.SeveralCallers: "a function without a frame hid its caller, and several would fit",
	samples.HiddenCaller:   "a function without a frame hid its caller, and none is known to fit",
	samples.OtherCallee:    "the caller's call instruction leads somewhere else",
	samples.Interrupted:    "a signal interrupted the caller",
	samples.DepthLimit:     "the sampler stopped at its greatest depth",
	samples.EndOfStackCopy: "the stack is deeper than the copy that was taken of it",
	samples.NoCallers:      "the sample was recorded without callers",
	samples.NoThreadStart:  "the chain stops in code that is not known to start a thread",
}

func howFound(f calltree.Frame) string {
	switch {
	case f.Origin == samples.Gap:
		return withCause(originNotes[f.Origin], f.Doubt)
	case f.InlineDepth > 0:
		return "Inlined: the debug information puts it inside its caller."
	}
	return originNotes[f.Origin]
}

func whyUnchecked(f calltree.Frame) string {
	return withCause("The link to its caller is not checked", f.Doubt)
}

func withCause(statement string, doubt samples.Doubt) string {
	if cause, ok := doubtNotes[doubt]; ok {
		return statement + ": " + cause + "."
	}
	return statement + "."
}
