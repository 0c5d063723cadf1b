package objfile_test

import (
	"debug/elf"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/mapped"
)

// mapping returns the ref that loading a binary's code makes.
func (w workshop) mapping(binary string) objfile.Ref {
	const page = 4096
	segments := w.elf(binary).Progs
	code := segments[slices.IndexFunc(segments, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 })]
	offset := code.Off &^ (page - 1)
	return objfile.Ref{Path: w.path(binary), Offset: offset, Size: (code.Off+code.Filesz+page-1)&^(page-1) - offset}
}

func TestFindingDebugFiles(t *testing.T) {
	const withLines, named, unnamed = "square < tally", "tally", ""
	const link = "objcopy --add-gnu-debuglink=@bin/lines @bin/program"
	for name, c := range map[string]struct {
		noBuildID bool
		steps     []string
		want      string
	}{
		"none":                 {want: unnamed},
		"by build id":          {steps: []string{"cp @debug @dir/.build-id/{id}.debug"}, want: withLines},
		"under any name":       {steps: []string{"cp @debug @dir/a/b/c"}, want: withLines},
		"an unstripped binary": {steps: []string{"cp @whole @dir/old"}, want: withLines},
		"in the sysroot":       {steps: []string{"cp @debug @root/usr/lib/debug/.build-id/{id}.debug"}, want: withLines},
		"in perf's cache":      {steps: []string{"cp @whole @cache/.build-id/{id}/elf"}, want: withLines},
		"of another build":     {steps: []string{"cp @other @dir/.build-id/{id}.debug"}, want: unnamed},
		"by link":              {noBuildID: true, steps: []string{"cp @debug @bin/lines", link}, want: withLines},
		"by link, in .debug":   {noBuildID: true, steps: []string{"cp @debug @bin/lines", link, "mv @bin/lines @bin/.debug/lines"}, want: withLines},
		"by link, in the dir":  {noBuildID: true, steps: []string{"cp @debug @bin/lines", link, "mv @bin/lines @dir/lines"}, want: withLines},
		"by link, wrong CRC":   {noBuildID: true, steps: []string{"cp @debug @bin/lines", link, "cp @other @bin/lines"}, want: unnamed},
		"MiniDebugInfo": {steps: []string{"objcopy -S --keep-symbol=tally @debug @mini", "xz @mini",
			"objcopy --add-section .gnu_debugdata=@mini.xz @bin/program"}, want: named},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkshop(t)
			t.Setenv("PERF_BUILDID_DIR", w.path("cache"))
			style := map[bool]string{false: "md5", true: "none"}[c.noBuildID]
			w.run("gcc -o @whole -Wl,--build-id="+style+tally, "objcopy --only-keep-debug @whole @debug", "strip -o @bin/program @whole",
				"objcopy -R .note.gnu.build-id -R .comment @debug @other")
			ref := objfile.Ref{Path: w.path("bin/program")}
			search, id := objfile.Search{DebugDirs: []string{w.path("dir")}}, "none"
			if !c.noBuildID {
				id = w.buildID("whole")
				ref.BuildID, search.Sysroot = id+"00000000", w.path("root") // padded, as old recorders do
			}
			for _, step := range c.steps {
				w.run(strings.ReplaceAll(step, "{id}", id[:2]+"/"+id[2:]))
			}
			file := open(t, search, ref)
			wantChain(t, file, w.symbol("whole", "tally"), c.want)
			if got := file.WhyUnnamed().Reason; c.want == unnamed && got != "stripped" {
				t.Errorf("the reason is %q", got)
			}
		})
	}
}

// A debug file has lost the file offsets of its segments, which is what a recording has.
func TestOnlyTheDebugFileIsAtHand(t *testing.T) {
	for _, flags := range []string{"-pie", "-no-pie", "-Wl,-z,noseparate-code", "-fuse-ld=lld", "-fuse-ld=lld -no-pie",
		"-fuse-ld=lld -Wl,-z,separate-code", "-fuse-ld=lld -Wl,-z,max-page-size=65536", "-fuse-ld=mold"} {
		for _, objcopy := range []string{"objcopy", "llvm-objcopy"} {
			t.Run(flags+" "+objcopy, func(t *testing.T) {
				t.Parallel()
				w := newWorkshop(t)
				w.run("gcc -o @program -Wl,--build-id "+flags+tally, objcopy+" --only-keep-debug @program @dir/debug")
				ref, function, text := w.mapping("program"), w.symbol("program", "tally"), w.elf("program").Section(".text")
				ref.Path, ref.BuildID = "/gone/program", w.buildID("program")
				file := open(t, objfile.Search{DebugDirs: []string{w.path("dir")}}, ref)
				if got, ok := file.Address(function.Value - text.Addr + text.Offset); !ok || got != function.Value {
					t.Errorf("tally's offset is at %#x, want %#x", got, function.Value)
				}
				wantChain(t, file, function, "square < tally")
				if code := file.Bytes(function.Value, 1); len(code) > 0 {
					t.Errorf("a debug file has the code %x", code)
				}
			})
		}
	}
}

func TestAFileCutShortWhileMapped(t *testing.T) {
	w := newWorkshop(t)
	w.run("gcc -o @program" + tally)
	file, address := w.open("program"), w.symbol("program", "tally").Value
	must(t, os.Truncate(w.path("program"), 0))
	if lines := file.Lines(address, true); len(lines) > 0 {
		t.Errorf("got %v from an empty file", lines)
	}
	if err := mapped.Guard(func() { t.Log(file.Bytes(address, 1)[0]) }); err == nil {
		t.Error("reading its code is no error")
	}
}

func TestWhatTheRecordingHolds(t *testing.T) {
	w := newWorkshop(t)
	w.run("gcc -o @program" + tally)
	wantChain(t, open(t, objfile.Search{}, objfile.Ref{Path: "[vdso]", Image: w.read("program")}), w.symbol("program", "tally"), "square < tally")

	for _, kernel := range []bool{false, true} {
		file := open(t, objfile.Search{}, objfile.Ref{Path: "/gone", Kernel: kernel, Symbols: []objfile.Symbol{{Name: "_Z5parsev", Start: 0x100, Size: 8}}})
		if address, _ := file.Address(0x107); chain(file, address) != "parse" || chain(file, address+1) != "" {
			t.Errorf("kernel %t: got %q, then %q", kernel, chain(file, address), chain(file, address+1))
		}
	}
}
