package firefox

import (
	"path"

	"github.com/stackmend/stackmend/internal/export/calltree"
	"github.com/stackmend/stackmend/internal/export/tally"
)

const (
	// none stands in a column of indexes where the format does not allow null.
	none            = -1
	libraryResource = 1
)

// tables are what all threads share. A stack is a node of the call tree, and a frame one of its frames.
type tables struct {
	profile   *calltree.Profile
	strings   tally.Numbering[string]
	modules   tally.Numbering[module]
	sources   tally.Numbering[uint32]
	functions tally.Numbering[function]
	// frameFunctions has the function of each frame.
	frameFunctions []uint32
}

// module is both a library and a resource, which so have the same index.
type module struct {
	path, buildID string
	name          uint32
}

// function has its resource, source and line as JSON values.
type function struct {
	name                   uint32
	resource, source, line any
}

func newTables(p *calltree.Profile) *tables {
	t := &tables{profile: p}
	t.frameFunctions = tally.Map(p.Frames, t.functionOf)
	return t
}

func (t *tables) stringOf(text string) uint32 {
	number, _ := t.strings.Number(text)
	return number
}

func (t *tables) functionOf(f calltree.Frame) uint32 {
	own := function{name: t.stringOf(f.Function), resource: none, line: lineOrNull(f.StartLine)}
	if f.Module != "" {
		own.resource, _ = t.modules.Number(module{f.Module, f.BuildID, t.stringOf(path.Base(f.Module))})
	}
	if f.File != "" {
		own.source, _ = t.sources.Number(t.stringOf(f.File))
	}
	number, _ := t.functions.Number(own)
	return number
}

func lineOrNull(line int) any {
	if line <= 0 {
		return nil
	}
	return line
}

func (t *tables) libs() []object {
	return tally.Map(t.modules.Values, func(m module) object {
		name := path.Base(m.path)
		return object{
			{"name", name}, {"path", m.path}, {"debugName", name}, {"debugPath", m.path},
			{"arch", ""}, {"breakpadId", ""}, {"codeId", m.buildID},
		}
	})
}

func (t *tables) shared() object {
	return object{
		{"stringArray", t.strings.Values},
		{"sources", object{
			{"length", len(t.sources.Values)},
			{"filename", columnOf(t.sources.Values, func(name uint32) any { return name })},
			{"uuid", repeated(len(t.sources.Values), nil)},
		}},
		{"resourceTable", t.resourceTable()},
		{"nativeSymbols", emptyTable("libIndex", "address", "name", "functionSize")},
		{"funcTable", t.funcTable()},
		{"frameTable", t.frameTable()},
		{"stackTable", t.stackTable()},
	}
}

func (t *tables) resourceTable() object {
	modules := t.modules.Values
	return object{
		{"length", len(modules)},
		{"lib", column{len(modules), func(i int) any { return i }}},
		{"name", columnOf(modules, func(m module) any { return m.name })},
		{"host", repeated(len(modules), nil)},
		{"type", repeated(len(modules), libraryResource)},
	}
}

func (t *tables) funcTable() object {
	functions := t.functions.Values
	return object{
		{"length", len(functions)},
		{"name", columnOf(functions, func(f function) any { return f.name })},
		{"resource", columnOf(functions, func(f function) any { return f.resource })},
		{"source", columnOf(functions, func(f function) any { return f.source })},
		{"lineNumber", columnOf(functions, func(f function) any { return f.line })},
		{"columnNumber", repeated(len(functions), nil)},
		{"isJS", repeated(len(functions), false)},
		{"relevantForJS", repeated(len(functions), false)},
	}
}

func (t *tables) frameTable() object {
	frames := t.profile.Frames
	return object{
		{"length", len(frames)},
		{"func", columnOf(t.frameFunctions, func(f uint32) any { return f })},
		{"line", columnOf(frames, func(f calltree.Frame) any { return lineOrNull(f.Line) })},
		{"inlineDepth", columnOf(frames, func(f calltree.Frame) any { return f.InlineDepth })},
		{"category", columnOf(frames, func(f calltree.Frame) any { return categoryOf(f) })},
		{"subcategory", repeated(len(frames), 0)},
		{"address", repeated(len(frames), none)},
		{"column", repeated(len(frames), nil)},
		{"nativeSymbol", repeated(len(frames), nil)},
		{"innerWindowID", repeated(len(frames), 0)},
	}
}

func (t *tables) stackTable() object {
	nodes := t.profile.Nodes[calltree.Root+1:]
	return object{
		{"length", len(nodes)},
		{"frame", columnOf(nodes, func(n calltree.Node) any { return n.Frame })},
		{"prefix", columnOf(nodes, func(n calltree.Node) any { return stackOf(n.Parent) })},
	}
}

// stackOf returns a node's index in the table of stacks, which has no row for the root.
func stackOf(node uint32) any {
	if node == calltree.Root {
		return nil
	}
	return node - 1
}
