package objfile_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stackmend/stackmend/internal/codeindex/objfile"
)

// The reference is the same code built with its DWARF in one piece, as llvm-symbolizer reads it.
func TestSplitDWARF(t *testing.T) {
	for name, c := range map[string]struct{ compiler, packer string }{
		"gcc, DWARF 4":    {"g++ -gdwarf-4", "dwp"},
		"gcc, DWARF 5":    {"g++ -gdwarf-5", ""},
		"gcc, type units": {"g++ -gdwarf-5 -fdebug-types-section", ""},
		"clang, DWARF 4":  {"clang++ -gdwarf-4", "llvm-dwp"},
		"clang, DWARF 5":  {"clang++ -gdwarf-5", "llvm-dwp"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			compile := c.compiler + " -O2 -ffunction-sections"
			w.run(compile+" -o @whole"+cppSources,
				compile+" -gsplit-dwarf -c -o @build/main.o testdata/main.cc",
				compile+" -gsplit-dwarf -c -o @build/shapes.o testdata/shapes.cc",
				compile+" -o @bin/program @build/shapes.o @build/main.o")
			addresses := w.code("whole", 4000)
			agreesWithLLVM(w, w.open("bin/program"), "whole", addresses)

			must(t, os.Rename(w.path("build"), w.path("moved")))
			search := objfile.Search{DebugDirs: []string{w.path("moved")}}
			agreesWithLLVM(w, open(t, search, objfile.Ref{Path: w.path("bin/program")}), "whole", addresses)

			if c.packer != "" {
				w.run(c.packer + " -o @bin/program.dwp @moved/main.dwo @moved/shapes.dwo")
				agreesWithLLVM(w, w.open("bin/program"), "whole", addresses)
			}
		})
	}
}

func TestSplitDWARFOfRust(t *testing.T) {
	for _, style := range []string{"packed", "unpacked"} {
		t.Run(style, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			w.run("rustc -O -g -Csplit-debuginfo=" + style + " -o @program testdata/words.rs")
			file := w.open("program")
			isOwn := func(address uint64) bool {
				lines := file.Lines(address, true)
				return len(lines) > 1 && filepath.Base(lines[len(lines)-1].File) == "words.rs"
			}
			own := slices.DeleteFunc(w.code("program", 20000), func(address uint64) bool { return !isOwn(address) })
			agreesWithLLVM(w, file, "program", own)
		})
	}
}

func TestASplitFileOfAnotherBuildIsNotRead(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	const compile = "gcc -gsplit-dwarf -c -o @tally.o" + tally
	w.run(compile, "gcc -o @program @tally.o")
	function := w.symbol("program", "tally")
	wantChain(t, w.open("program"), function, "square < tally")
	w.run(compile + " -Dsquare=cube")
	file := w.open("program")
	for offset := range function.Size {
		if got := chain(file, function.Value+offset); got != "tally" {
			t.Fatalf("got %q", got)
		}
	}
}
