package objfile_test

import (
	"debug/elf"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/codeindex/objfile/symbolizertest"
	"github.com/stackmend/stackmend/internal/testenv"
)

func agreesWithLLVM(w workshop, file *objfile.File, reference string, addresses []uint64) {
	w.Helper()
	testenv.Program(w, "llvm-symbolizer")
	differences, err := symbolizertest.Compare(w.Context(), file, w.path(reference), addresses)
	must(w, err)
	if len(differences) > 0 {
		w.Errorf("%d of %d addresses differ, first %v", len(differences), len(addresses), differences[0])
	}
	if !slices.ContainsFunc(addresses, func(a uint64) bool { return len(file.Lines(a, true)) > 1 }) {
		w.Error("no address has an inlined call")
	}
}

func TestLinesEqualLLVMs(t *testing.T) {
	for name, command := range map[string]string{
		"gcc, DWARF 2":             "g++ -O2 -gdwarf-2" + cppSources,
		"gcc, DWARF 3":             "g++ -O2 -gdwarf-3" + cppSources,
		"gcc, DWARF 4, not PIE":    "g++ -O2 -gdwarf-4 -no-pie" + cppSources,
		"gcc, 64-bit DWARF 5":      "g++ -O2 -gdwarf-5 -gdwarf64" + cppSources,
		"gcc, type units":          "g++ -O2 -g -fdebug-types-section" + cppSources,
		"gcc, LTO":                 "g++ -O2 -g -flto" + cppSources,
		"gcc, mold":                "g++ -O2 -g -fuse-ld=mold" + cppSources,
		"gcc, discarded functions": "g++ -O2 -g -ffunction-sections -Wl,--gc-sections" + cppSources,
		"gcc, static":              "gcc -static" + tally,
		"gcc, arm64":               "aarch64-linux-gnu-gcc" + tally,
		"clang, DWARF 4":           "clang++ -O2 -gdwarf-4" + cppSources,
		"clang, lld":               "clang++ -O2 -gdwarf-5 -ffunction-sections -fuse-ld=lld -Wl,--gc-sections" + cppSources,
		"clang, LTO":               "clang++ -O2 -g -flto -fuse-ld=lld" + cppSources,
		"clang, only line tables":  "clang++ -O2 -gline-tables-only" + cppSources,
		"clang, 32 bits":           "clang++ -O2 -g -m32 -shared -fPIC -nostdlib -fuse-ld=lld" + cppSources,
		"rustc":                    "rustc -O -g testdata/words.rs",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			w.run(command + " -o @program")
			addresses := w.code("program", 4000)
			if strings.Contains(command, "-static") { // the C library has no lines
				addresses = []uint64{w.symbol("program", "tally").Value + 8, w.symbol("program", "main").Value}
			}
			agreesWithLLVM(w, w.open("program"), "program", addresses)
		})
	}
}

// Each step reshapes the debug information, and must leave the lines as they were.
func TestReshapedDebugInformation(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.run("g++ -O2 -g -o @plain" + cppSources)
	for name, steps := range map[string][]string{
		"zlib":              {"objcopy --compress-debug-sections=zlib @program"},
		"zlib, GNU's names": {"objcopy --compress-debug-sections=zlib-gnu @program"},
		"zstd":              {"objcopy --compress-debug-sections=zstd @program"},
		"no aranges":        {"objcopy -R .debug_aranges @program"},
		"dwz":               {"dwz @program"},
		"dwz supplement":    {"cp @plain @twin", "dwz -m @shared @program @twin"},
		"relative link":     {"cp @plain @twin", "dwz -r -m @below/shared @program @twin"},
		"DWARF 5's link":    {"cp @plain @twin", "dwz -5 -m @shared @program @twin"},
	} {
		t.Run(name, func(t *testing.T) {
			w := workshop{t, w.dir}
			w.run("cp @plain @program")
			w.run(steps...)
			agreesWithLLVM(w, w.open("program"), "plain", w.code("plain", 4000))
		})
	}
}

func TestCPlusPlusChains(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.run("g++ -O2 -g -o @program" + cppSources)
	file, measure := w.open("program"), w.symbol("program", "_ZN6shapes7measureEi")
	// GCC gives neither of the inner two a linkage name.
	wantChain(t, file, measure, "(anonymous namespace)::Sum::add < shapes::measure::{lambda}::operator() < shapes::measure")
	wantChain(t, file, w.symbol("program", "_ZN6shapes4wrapEi"), "shapes::Box::area < shapes::Box::volume < shapes::wrap")

	cold := w.symbol("program", "_ZN6shapes7measureEi.cold")
	if got := file.Lines(cold.Value, true)[0]; got.Function != "shapes::measure" || got.SystemName != cold.Name || got.Line != 19 {
		t.Errorf("the cold part is %+v", got)
	}
	for offset := range measure.Size {
		lines := file.Lines(measure.Value+offset, false)
		if len(lines) != 1 || filepath.Base(lines[0].File) != "shapes.cc" || lines[0].StartLine != 13 {
			t.Fatalf("without inlines: %+v", lines)
		}
	}
}

func TestGo(t *testing.T) {
	for name, flags := range map[string]string{
		"stripped":        "-ldflags=-s",
		"PIE":             "-buildmode=pie",
		"external linker": "-buildmode=pie -ldflags=-linkmode=external",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			if name == "external linker" {
				testenv.Program(t, "gcc")
			}
			w.run("go build -o @whole "+strings.TrimPrefix(flags, "-ldflags=-s")+" testdata/mix.go", "cp @whole @program")
			if name == "stripped" {
				w.run("go build -o @program " + flags + " testdata/mix.go")
			} else {
				w.run("strip @program")
			}
			file, fold := w.open("program"), w.symbol("whole", "main.fold")
			wantChain(t, file, fold, "main.mix < main.fold")
			if got, _ := file.Function(fold.Value); got != (objfile.Symbol{Name: fold.Name, Start: fold.Value, Size: fold.Size}) || !file.IsGo() {
				t.Errorf("got %+v, want %+v", got, fold)
			}
			// llvm-symbolizer has no lines for generated wrappers, and C code has lost its own.
			agreesWithLLVM(w, file, "whole", slices.DeleteFunc(w.code("whole", 3000), func(address uint64) bool {
				lines := file.Lines(address, false)
				return len(lines) == 0 || !strings.HasSuffix(lines[0].File, ".go")
			}))
		})
	}
}

func TestSymbolsEndWhereTheirCodeDoes(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.run("gcc -shared -nostdlib -Wl,--eh-frame-hdr -o @gaps.so testdata/gaps.s")
	file, start := w.open("gaps.so"), w.symbol("gaps.so", "sized").Value
	for offset, want := range map[uint64]string{
		0: "sized", 1: "sized", 2: "sized", 3: "", 15: "", 16: "unsized", 31: "unsized", 32: "", 47: "", 48: "last", 49: "",
	} {
		if got := chain(file, start+offset); got != want {
			t.Errorf("byte %d is in %q, want %q", offset, got, want)
		}
	}
}

func TestPLTStubsAndSlots(t *testing.T) {
	for name, compiler := range map[string]string{
		"GNU ld": "gcc", "GNU ld, IBT": "gcc -fcf-protection -Wl,-z,ibtplt", "lld": "gcc -fuse-ld=lld",
		"mold": "gcc -fuse-ld=mold", "static": "gcc -static", "static PIE": "gcc -static-pie",
		"arm64": "aarch64-linux-gnu-gcc", "arm64, BTI": "aarch64-linux-gnu-gcc -no-pie -Wl,-z,force-bti",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			w.run(compiler + tally + " -o @program")
			file := w.open("program")
			// The first call of main is to strlen.
			var stub uint64
			for line := range strings.Lines(w.run("llvm-objdump --no-show-raw-insn --disassemble-symbols=main @program")) {
				if words := strings.Fields(line); stub == 0 && len(words) > 2 && (words[1] == "callq" || words[1] == "bl") {
					stub, _ = strconv.ParseUint(words[2], 0, 64)
				}
			}
			if first, later := chain(file, stub), chain(file, stub+4); first != "strlen@plt" || later != first {
				t.Errorf("the stub at %#x is %q, then %q", stub, first, later)
			}
			if got := chain(file, w.symbol("program", "__tally_internal").Value); !strings.HasSuffix("< "+got, "< tally") {
				t.Errorf("tally is named %q", got)
			}
			if file.IsStatic() != strings.HasPrefix(name, "static") {
				t.Errorf("IsStatic is %t", file.IsStatic())
			}
		})
	}
}

func TestTheCLibrary(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.run("cp " + w.run("gcc -print-file-name=libc.so.6") + " @libc")
	symbols, err := w.elf("libc").DynamicSymbols()
	must(t, err)
	file := w.open("libc")
	for _, s := range symbols {
		if s.Section == elf.SHN_UNDEF {
			continue
		}
		want := objfile.Export{Address: s.Value, Indirect: elf.ST_TYPE(s.Info) == elf.STT_GNU_IFUNC}
		if got, ok := file.Export(s.Name, s.Version); !ok || got != want {
			t.Fatalf("%s@%s is %+v, want %+v", s.Name, s.Version, got, want)
		}
	}
	for _, name := range []string{"malloc", "free", "read", "pthread_mutex_lock"} {
		export, _ := file.Export(name, "")
		if got, _ := file.Function(export.Address); got.Name != name {
			t.Errorf("%s is named %q", name, got.Name)
		}
	}
}

func TestAliasesInAssemblyAreOneFunction(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.write("copy.s", "copy: move: ret\n.type copy, @function; .size copy, 1\n.type move, @function; .size move, 1\n")
	w.run("gcc -g -shared -nostdlib -o @copy.so @copy.s")
	if got := chain(w.open("copy.so"), w.symbol("copy.so", "move").Value); got != "copy" {
		t.Errorf("got %q", got)
	}
}

func TestDemangle(t *testing.T) {
	for name, want := range map[string]string{
		"parse.constprop.0.isra.0.cold":      "parse",
		"parse.llvm.1234":                    "parse",
		"_Run.part.0":                        "_Run",
		"main.parse":                         "main.parse",
		"_Znwm@plt":                          "operator new@plt",
		"_ZL3fooi.lto_priv.0.cold":           "foo",
		"_ZNSt6vectorIiSaIiEE9push_backERKi": "std::vector::push_back",
		"_ZN4Shop4nameB5cxx11Ev":             "Shop::name",
		"_ZN1AssERKS_":                       "A::operator<=>",
		"_ZN4core3fmt5write17h0123456789abcdefE.llvm.123": "core::fmt::write",
		"_RINvNtCs1234_4core3mem4swapmE":                  "core::mem::swap",
	} {
		if got := objfile.Demangle(name); got != want {
			t.Errorf("%s is shown as %q, want %q", name, got, want)
		}
	}
}

func TestConcurrentLookUpsAgreeWithOneAlone(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.run("rustc -O -g -o @program testdata/words.rs", "objcopy --compress-debug-sections @program")
	alone, shared := w.open("program"), w.open("program")
	var workers sync.WaitGroup
	for part := range slices.Chunk(w.code("program", 2000), 250) {
		var want []string
		for _, address := range part {
			want = append(want, chain(alone, address))
		}
		workers.Go(func() {
			for i, address := range part {
				if got := chain(shared, address); got != want[i] {
					t.Errorf("%#x is %q, want %q", address, got, want[i])
				}
			}
		})
	}
	workers.Wait()
}
