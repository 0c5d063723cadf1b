package jit

import (
	"reflect"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
)

const (
	ofV8      = "Builtin:JSEntry"
	ofDart    = "JumpToFrame"
	ofHotSpot = "flush_icache_stub"
	ofDotNet  = "void [System.Private.CoreLib] System.GC::Collect()[PreJIT]"
	ofCPython = "py::<module>:/app/x.py"
	ofOther   = "julia_include_0"
)

var decoratedNames = []struct {
	giveaway, announced, name, file string
	line                            int
	tier                            string
}{
	{ofV8, "JS:~parse /app/x.js:12:3", "parse", "/app/x.js", 12, "interpreted"},
	{ofV8, "JS:^parse /app/x.js:12:3", "parse", "/app/x.js", 12, "baseline"},
	{ofV8, "JS:+'parse /app/x.js:12:3", "parse", "/app/x.js", 12, "maglev"},
	{ofV8, "LazyCompile:*parse /app/x.js:12", "parse", "/app/x.js", 12, "optimized"},
	{ofV8, "JS:*get size /my app/x.js:1:2", "get size", "/my app/x.js", 1, "optimized"},
	{ofV8, "JS:*f http://host:80/x.js:1:2", "f", "http://host:80/x.js", 1, "optimized"},
	{ofV8, "Eval:~ node:internal/errors:1:1", "(anonymous)", "node:internal/errors", 1, "interpreted"},
	{ofV8, "JS:~f :4:1", "f", "", 4, "interpreted"},
	{ofV8, "JS:add-0-liftoff", "add-0", "", 0, "baseline"},
	{ofV8, "JS:*f file:///my%20app/x.mjs:1:2", "f", "/my app/x.mjs", 1, "optimized"},
	{ofV8, "JS:o*crunch /app/x.js:4:15", "crunch", "/app/x.js", 4, "optimized"},
	{ofV8, "JS:o+'open /app/x.js:4:15", "open", "/app/x.js", 4, "maglev"},
	{ofV8, "Builtin:MathMax", "Builtins_MathMax", "", 0, ""},
	{ofV8, "BytecodeHandler:LdaSmi.ExtraWide", "Builtins_LdaSmiExtraWideHandler", "", 0, ""},
	{ofV8, "RegExp:*a b:1", "RegExp:*a b:1", "", 0, ""},
	{ofDart, "::_leaf", "leaf", "", 0, "unoptimized"},
	{ofDart, "*::_leaf", "leaf", "", 0, "optimized"},
	{ofDart, "dart.core_::__parse@0150898", "_parse", "", 0, "unoptimized"},
	{ofDart, "*Shop__total@21403391", "Shop._total", "", 0, "optimized"},
	{ofDart, "dart.core__StringBase@0150898_[]", "_StringBase.[]", "", 0, "unoptimized"},
	{ofDart, "dart.typed_data_Uint8List_Uint8List.", "new Uint8List", "", 0, "unoptimized"},
	{ofDart, "_Map&Object&_Base@31_get_length", "_Base.length", "", 0, "unoptimized"},
	{ofDart, "::_main_<anonymous closure>", "main.<anonymous closure>", "", 0, "unoptimized"},
	{ofDart, "WriteBarrier", "[Stub] WriteBarrier", "", 0, "stub"},
	{ofDart, "Library:'dart:core' Class: _List@0150898", "[Stub] Allocate List", "", 0, "stub"},
	{ofHotSpot, "int java.lang.String.indexOf(int, int)", "java.lang.String.indexOf(int, int)", "", 0, "compiled"},
	{ofHotSpot, "Interpreter", "Interpreter", "", 0, "interpreted"},
	{ofHotSpot, "StubRoutines (1)", "StubRoutines (1)", "", 0, "stub"},
	{ofDotNet, "void [A] A.B::Main(string[])[QuickJitted]", "A.B.Main(string[])", "A.dll", 0, "QuickJitted"},
	{ofDotNet, "instance class [S]S.T[] [A.B] L`1[S.__Canon]::Get(valuetype [S]S.V&,class U)[OptimizedTier1OSR]", "L`1[S.__Canon].Get(S.V&,U)", "A.B.dll", 0, "OptimizedTier1OSR"},
	{ofDotNet, "instance void [A] B::.ctor()", "B..ctor()", "A.dll", 0, ""},
	{ofDotNet, "stub CreateHelper<DynamicHelper>", "CreateHelper<DynamicHelper>", "", 0, "stub"},
	{ofCPython, "py::A.f.<locals>.g:/my app/a:b.py", "A.f.<locals>.g", "/my app/a:b.py", 0, "interpreted"},
	{ofOther, "*odd name:1", "*odd name:1", "", 0, ""},
	{ofOther, "Function::call", "Function::call", "", 0, ""},
}

func TestDecoratedNames(t *testing.T) {
	for _, test := range decoratedNames {
		file := sideFile{code: []codeindex.Code{{Name: test.announced}, {Name: test.giveaway}}}
		file.undecorate()
		want := codeindex.Code{Name: test.name, File: test.file, Line: test.line, Tier: test.tier}
		if test.name != test.announced {
			want.SystemName = test.announced
		}
		if got := file.code[0]; !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	}
}

func TestWhatLineTablesAreWorth(t *testing.T) {
	own, other := line{Line: 3, File: "/a.js"}, line{Offset: 8, Line: 9, File: "/b.js"}
	for name, want := range map[string]codeindex.Code{
		"plain":           {File: "/a.js", Line: 3, Lines: []line{own, other}},
		"JS:*f /a.js:2:1": {File: "/a.js", Line: 2, Lines: []line{own, {Offset: 8}}},
	} {
		file := sideFile{code: []codeindex.Code{{Name: name, Lines: []line{own, other}}}}
		file.undecorate()
		if got := file.code[0]; got.File != want.File || got.Line != want.Line || !reflect.DeepEqual(got.Lines, want.Lines) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestV8CreditsNoFunctionWithTheLinesOfAnother(t *testing.T) {
	table := func(numbers ...int32) (lines []line) {
		for i, number := range numbers {
			lines = append(lines, line{Offset: uint32(i), Line: number, File: "/a.js"})
		}
		return lines
	}
	// inner is on lines 1 to 3, outer on 4 to 9 with nested on 6, and later on 10 to 12.
	for baseline, want := range map[string][]int32{"JS:^outer": {4, 0, 5, 0, 7, 0}, "JS:~outer": {4, 0, 5, 0, 0, 0}} {
		file := sideFile{code: []codeindex.Code{
			{Name: "JS:*outer /a.js:4:15", Lines: table(4, 2, 5, 6, 7, 11)},
			{Name: baseline + " /a.js:4:15", Lines: table(5, 7, 8)},
			{Name: "JS:~nested /a.js:6:18"},
		}}
		file.undecorate()
		for i, l := range file.code[0].Lines {
			if l.Line != want[i] {
				t.Errorf("beside %s: entry %d has line %d, want %d", baseline, i, l.Line, want[i])
			}
		}
	}
}

func TestNode20GarblesAScriptsName(t *testing.T) {
	const garbled = "\xc0\x00\x01\x00\x1b"
	d := newDump(7).
		lines(heap, line{Line: 2, File: garbled}, line{Offset: 4, Line: 3, File: garbled}, line{Offset: 8, Line: 4, File: garbled}).
		load(1, heap, 16, "JS:^f /a.js:2:1")
	file, err := parse(jitdump, d.Bytes())
	file.undecorate()
	want := []line{{Line: 2, File: "/a.js"}, {Offset: 4, Line: 3, File: "/a.js"}, {Offset: 8, Line: 4, File: "/a.js"}}
	if err != nil || !reflect.DeepEqual(file.code[0].Lines, want) {
		t.Errorf("got %+v, %v", file.code[0].Lines, err)
	}
}

func TestDotNetsStubsAreNoRivalsOfTheirBlock(t *testing.T) {
	r := newRun(t)
	r.write(r.inputDir, mapName, "7f0000000000 400 stub ReportStubBlock<A>\n7f0000000010 10 stub Helper<B>\n7f0000000400 400 stub ReportStubBlock<C>\n")
	r.attach(Options{})
	r.wantName(pid, 1500*ms, heap+0x10, "Helper<B>")
	r.wantName(pid, 1500*ms, heap+0x400, "ReportStubBlock<C>")
}

func TestCPythonsBytesCountOnlyIfAllAreAlike(t *testing.T) {
	for second, want := range map[string]string{"same": "same", "salt": ""} {
		file := sideFile{code: []codeindex.Code{{Name: ofCPython, Bytes: []byte("same")}, {Name: ofCPython, Bytes: []byte(second)}}}
		file.undecorate()
		if got := string(file.code[0].Bytes); got != want {
			t.Errorf("beside %q: got %q, want %q", second, got, want)
		}
	}
}

func TestDartPlantsItsLazyDeoptimizer(t *testing.T) {
	file := sideFile{code: []codeindex.Code{{Name: ofDart}, {Name: "DeoptimizeLazyFromReturn"}}}
	file.undecorate()
	if file.code[0].Kind != codeindex.VM || file.code[1].Kind != codeindex.Trampoline {
		t.Errorf("got %+v", file.code)
	}
}
