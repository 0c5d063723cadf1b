package objfile_test

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/testenv"
)

func TestDartSnapshot(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.run("dart compile aot-snapshot -o @mix.aot testdata/mix.dart")
	file := w.open("mix.aot")
	wantChain(t, file, w.symbol("mix.aot", "Folder.fold"), "mix < Folder.fold")
	functions := slices.DeleteFunc(w.code("mix.aot", 3000), func(address uint64) bool {
		lines := file.Lines(address, true)
		isStub := strings.HasPrefix(lines[0].Function, "[Stub] ")
		if isStub && lines[0].File != "" {
			t.Errorf("a stub has a source line: %+v", lines)
		}
		return isStub
	})
	agreesWithLLVM(w, file, "mix.aot", functions)
	t.Run("as a trace gives it", func(t *testing.T) { testTracedSnapshot(t, w) })
}

// testTracedSnapshot checks that a snapshot is taken only if all that a trace says of it is true.
func testTracedSnapshot(t *testing.T, w workshop) {
	const headerSize = 64
	code, fold := w.symbol("mix.aot", "_kDartIsolateSnapshotInstructions"), w.symbol("mix.aot", "Folder.fold")
	inFold := fold.Value - code.Value - headerSize
	named := func(name string) []objfile.Symbol { return []objfile.Symbol{{Name: name, Start: inFold, Size: 1}} }
	for name, test := range map[string]struct {
		change func(*objfile.Ref)
		fits   bool
	}{
		"no names":              {func(*objfile.Ref) {}, true},
		"its own names":         {func(r *objfile.Ref) { r.Symbols = named("Folder.fold") }, true},
		"obfuscated names":      {func(r *objfile.Ref) { r.Symbols = named("Mi.EF") }, true},
		"another build's names": {func(r *objfile.Ref) { r.Symbols = named("Binder.fold") }, false},
		"another size":          {func(r *objfile.Ref) { r.Size += 16 }, false},
		"a return with no call": {func(r *objfile.Ref) { r.Returns = []uint64{inFold + 1} }, false},
	} {
		ref := objfile.Ref{Path: w.path("mix.aot"), Size: code.Size - headerSize, Snapshot: true}
		test.change(&ref)
		file, err := tryOpen(t, objfile.Search{}, ref)
		isTaken := err == nil && len(file.Bytes(fold.Value, 1)) > 0
		if isTaken != test.fits {
			t.Errorf("%s: taken is %v, with the error %v", name, isTaken, err)
		} else if isTaken {
			if address, _ := file.Address(inFold); address != fold.Value {
				t.Errorf("%s: fold is at %#x, want %#x", name, address, fold.Value)
			}
		}
	}
}

func TestDartExecutableWithSplitDebugFile(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.run("dart compile exe -S @any.name -o @mix testdata/mix.dart")
	data := w.read("mix")
	base := binary.LittleEndian.Uint64(data[len(data)-16:])
	w.write("inner/snapshot", string(data[base:]))
	ref, fold := w.mapping("inner/snapshot"), w.symbol("any.name", "Folder.fold")
	ref.Path, ref.BuildID, ref.Offset = w.path("mix"), w.buildID("mix"), ref.Offset+base

	file := open(t, objfile.Search{}, ref)
	wantChain(t, file, fold, "mix < Folder.fold")
	if address, _ := file.Address(base + fold.Value); address != fold.Value || !file.IsDart() || w.open("mix").IsDart() {
		t.Errorf("fold is at %#x, want %#x in the snapshot and not in the runtime", address, fold.Value)
	}
	// Another program has the same build id, and so has the bare runtime.
	ref.Size += 4096
	w.write("runtime", string(data[:base]))
	if _, err := tryOpen(t, objfile.Search{DebugDirs: []string{w.dir}}, ref); err == nil {
		t.Error("a snapshot of another size, or the runtime, was taken")
	}
}

func TestTheDartVMsOwnSymbols(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	vm := testenv.Program(t, "dartvm")
	w.run("ln -s "+vm+" @dartvm", "ln -s "+filepath.Join(filepath.Dir(vm), "dartaotruntime")+" @other")
	for binary, fits := range map[string]bool{"dartvm": true, "other": false} {
		w.run("ln -s " + vm + ".sym @" + binary + ".sym")
		file := w.open(binary)
		named := 0
		for address := file.Entry(); address < file.Entry()+1<<20; address += 1 << 12 {
			named += len(file.Lines(address, false))
		}
		if (named > 200) != fits {
			t.Errorf("%s: dartvm.sym names %d of 256 addresses", binary, named)
		}
	}
}
