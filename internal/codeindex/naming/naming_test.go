package naming_test

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"weak"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
)

const either = "[ambiguous] apples | pears"

func TestFoldedFunctionsAreNamedByTheirCallers(t *testing.T) {
	const folding = " -g -ffunction-sections -Wl,--icf=all"
	for _, command := range []string{
		"gcc -fno-ipa-icf -fuse-ld=lld", "gcc -fuse-ld=lld -DPEARS_APART testdata/pears.c", "clang -fuse-ld=lld",
		"gcc -fno-ipa-icf -fuse-ld=mold -gdwarf-4", "gcc -fno-ipa-icf -fuse-ld=gold",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			p := build(t, "orchard", command+folding)
			for functions, want := range map[string]string{
				"apples autumn":  "apples < autumn",
				"pears winter":   "pears < winter",
				"apples pointer": either + " < pointer",
				"apples":         either,
				"fruit":          "fruit",
			} {
				if got := p.names(functions, p.code); got != want {
					t.Errorf("%s: got %q, want %q", functions, got, want)
				}
			}
			// The pickers' code has the call site of only one of them.
			for fruit, seller := range map[string]string{"apples": "stall", "pears": "market"} {
				callers := " < pick_" + fruit + " < " + seller
				if got := p.names(fruit+" pick_"+fruit+" "+seller, p.code); got != fruit+callers && got != either+callers {
					t.Errorf("%s from the %s: got %q", fruit, seller, got)
				}
			}
		})
	}
}

func TestFoldedFunctionsWithoutDebugInformation(t *testing.T) {
	t.Parallel()
	p := build(t, "orchard", "clang -ffunction-sections -fuse-ld=lld -Wl,--icf=all")
	if got := p.names("pears winter", p.code); got != either+" < winter" {
		t.Errorf("got %q", got)
	}
	p = build(t, "orchard", "clang") // GNU ld folds nothing, so this must be an alias
	if got := p.names("produce", p.code); got != "fruit" {
		t.Errorf("got %q", got)
	}
}

func TestStrippedCodeIsShownByFunction(t *testing.T) {
	t.Parallel()
	p := build(t, "orchard", "gcc -fuse-ld=lld") // whose addresses are not its file offsets
	chain := p.chain("apples autumn")
	testenv.Run(t, "strip", p.path)
	frames := named(newLibrary(t), &codeindex.Log{Mappings: []codeindex.Mapping{p.code}}, chain)
	for i, function := range []string{"apples", "autumn"} {
		want := fmt.Sprintf("[orchard+%#x]", base+p.symbol(function).Value-p.code.Start+p.code.Offset)
		// Without lines the frame counts as unnamed, in the report and for pprof.
		if got := frames[i].Shown()[0].Function; got != want || len(frames[i].Lines) > 0 {
			t.Errorf("%s is %s, want %s", function, got, want)
		}
	}
}

func TestCodeThatALoaderHasCopied(t *testing.T) {
	t.Parallel()
	const spread = " -falign-functions=4096"
	main, library := build(t, "orchard", "gcc"+spread), build(t, "orchard.so", "gcc -shared -fPIC"+spread)
	since := func(time int64, m codeindex.Mapping) codeindex.Mapping {
		m.Life.From = time
		return m
	}
	anonymous := func(p program) codeindex.Mapping {
		return codeindex.Mapping{Path: "//anon", PID: pid, Start: base + p.symbol("autumn").Value, Size: page, Life: codeindex.Always}
	}
	// head is what /proc lists of the file before the copy.
	head := func(p program) codeindex.Mapping {
		m := p.code
		m.Size = anonymous(p).Start - m.Start
		return m
	}
	beyond := anonymous(library)
	beyond.Size += library.code.Size
	for name, c := range map[string]struct {
		program
		mappings []codeindex.Mapping
		isCopy   bool
	}{
		"over the program":                   {main, []codeindex.Mapping{since(1, main.code), since(2, anonymous(main))}, true},
		"before the program":                 {main, []codeindex.Mapping{since(200, main.code), since(2, anonymous(main))}, false},
		"where a library may have been":      {library, []codeindex.Mapping{since(1, library.code), since(2, anonymous(library))}, false},
		"a hole in a library, found at once": {library, []codeindex.Mapping{head(library), anonymous(library)}, true},
		"beside a library, beyond its code":  {library, []codeindex.Mapping{head(library), beyond}, false},
		"beside a library, but mapped anew":  {library, []codeindex.Mapping{head(library), since(2, anonymous(library))}, false},
	} {
		if got := c.names("autumn", c.mappings...); (got == "autumn") != c.isCopy {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestTheHugePagesOfALibrary(t *testing.T) {
	t.Parallel()
	const hugePage = 2 << 20
	p := build(t, "orchard.so", "gcc -shared -fPIC")
	// A mapping that holds one whole huge page, with the code at its start.
	whole := p.code
	whole.Start, whole.Offset, whole.Size = base, 0, hugePage+page
	copied := codeindex.Mapping{Path: "/anon_hugepage (deleted)", PID: pid, Start: base, Size: hugePage, Life: codeindex.Span{From: 2, Until: 200}}
	if got := p.names("autumn", whole, copied); got != "autumn" {
		t.Errorf("got %q", got)
	}
}

func TestALibraryFromAMemfd(t *testing.T) {
	t.Parallel()
	p := build(t, "orchard.so", "gcc -shared -fPIC")
	log := p.embedded("/memfd:orchard (deleted)")
	if got := named(newLibrary(t), log, p.chain("autumn"))[0].Shown()[0].Function; got != "autumn" {
		t.Errorf("got %q", got)
	}
}

func (p program) embedded(path string) *codeindex.Log {
	image, err := os.ReadFile(p.path)
	if err != nil {
		p.Fatal(err)
	}
	code := p.code
	code.Path = path
	return &codeindex.Log{Mappings: []codeindex.Mapping{code}, Files: []codeindex.EmbeddedFile{{Path: path, Image: image}}}
}

func TestAnEmbeddedBinaryIsFreedWithItsInput(t *testing.T) {
	p, library := build(t, "orchard", "gcc -g"), newLibrary(t)
	log := p.embedded("/gone")
	// The file on the disk stays in the library, and must not keep the input that first opened it.
	onDisk := p.code
	onDisk.Start += base
	log.Mappings = append(log.Mappings, onDisk)
	image, chain := weak.Make(&log.Files[0].Image[0]), p.chain("autumn")
	for _, frame := range named(library, log, append(chain, samples.Address{Raw: chain[0].Raw + base + 1})) {
		if len(frame.Lines) == 0 {
			t.Fatal("a frame has no name")
		}
	}
	runtime.GC()
	if image.Value() != nil {
		t.Error("the library keeps the image")
	}
	runtime.KeepAlive(library)
}

// Each symbol that a call goes through is looked up in all of a process's binaries.
func TestMissingFilesAreNotSearchedForSymbols(t *testing.T) {
	t.Parallel()
	p := build(t, "orchard", "gcc")
	log := &codeindex.Log{Mappings: []codeindex.Mapping{p.code}}
	for i := range uint64(1000) {
		log.Mappings = append(log.Mappings, codeindex.Mapping{Path: fmt.Sprint("/gone/", i), PID: pid, Start: i * page, Size: page, Life: codeindex.Always})
	}
	index := codeindex.New(log, new(samples.Source), newLibrary(t))
	view := index.View()
	view.At(pid, 0)
	if binaries := index.Binaries(view.ProcessID()); len(binaries) != 1 {
		t.Errorf("%d binaries are searched", len(binaries))
	}
}

func TestACopyStandsOnlyForTheLastFileOfItsName(t *testing.T) {
	t.Parallel()
	p := build(t, "orchard.so", "gcc -shared -fPIC")
	first := p.code
	first.Path, first.Inode, first.Life.From = "/gone/orchard.so", 1, 1
	second := first
	second.Inode, second.Start, second.Life.From = 2, first.Start+base, 2
	library := objfile.NewLibrary(objfile.Search{DebugDirs: []string{p.path}})
	defer library.Close()
	chain := p.chain("autumn")
	index := codeindex.New(&codeindex.Log{Mappings: []codeindex.Mapping{first, second}}, &samples.Source{Arch: samples.AMD64}, library)
	frames := namedIn(index, append(chain, samples.Address{Raw: chain[0].Raw + base + 1}))
	reason, _ := index.RegionOf(frames[0]).WhyUnnamed()
	if len(frames[0].Lines) > 0 || len(frames[1].Lines) == 0 || !strings.Contains(reason, "replaced during the recording") {
		t.Errorf("got %v and %v, for the reason %q", frames[0].Shown(), frames[1].Shown(), reason)
	}
}
