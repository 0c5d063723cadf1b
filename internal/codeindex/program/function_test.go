package program_test

import (
	"debug/elf"
	"os"
	"path/filepath"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/codeindex/program"
	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
)

func TestACallOfAReusedAddressMeansTheCodeOfItsOwnTime(t *testing.T) {
	code := func(name string, start uint64, birth int64) codeindex.Code {
		const ret = 0xc3
		return codeindex.Code{Name: name, PID: 1, Start: start, Size: 1, Bytes: []byte{ret}, Life: codeindex.Span{From: birth, Until: codeindex.Always.Until}}
	}
	log := &codeindex.Log{Code: []codeindex.Code{
		code("old", 0x1000, 10), code("early", 0x2000, 20), code("new", 0x1000, 30), code("late", 0x3000, 40),
	}}
	x := program.New(codeindex.New(log, &samples.Source{Arch: samples.AMD64}, objfile.NewLibrary(objfile.Search{})), samples.AMD64)
	view := x.View()
	view.At(1, 50)
	for _, c := range []struct {
		caller uint64
		want   string
	}{{0x2000, "old"}, {0x3000, "new"}, {0x2000, "old"}} {
		caller := x.PointOf(view.Frame(samples.Address{Raw: c.caller, Kind: samples.Exact}, samples.Sampled)).Image
		callees := caller.Callees(framestate.Call{Kind: framestate.Direct, Target: 0x1000})
		if len(callees) != 1 || callees[0].Image.Code.Name != c.want {
			t.Errorf("%s does not call just %s", caller.Code.Name, c.want)
		}
	}
}

func TestInputsShareTheCodeOfOneProgramWhereverItIsLoaded(t *testing.T) {
	dir := t.TempDir()
	source, app := filepath.Join(dir, "app.c"), filepath.Join(dir, "app")
	if err := os.WriteFile(source, []byte("int main(void) { return 0; }"), 0o644); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, "gcc", "-pie", "-o", app, source)
	binary, err := elf.Open(app)
	if err != nil {
		t.Skip("the compiler makes no ELF files")
	}
	defer binary.Close()
	buildID, _ := objfile.ReadBuildID(app)
	library := objfile.NewLibrary(objfile.Search{})
	defer library.Close()

	entryOf := func(base uint64, announced ...codeindex.Code) *program.Function {
		mapping := codeindex.Mapping{Path: app, BuildID: buildID, PID: 1, Start: base, Size: 1 << 20, Life: codeindex.Always}
		x := program.New(codeindex.New(&codeindex.Log{Mappings: []codeindex.Mapping{mapping}, Code: announced}, new(samples.Source), library), "")
		view := x.View()
		view.At(1, 0)
		f := x.Site(view.Frame(samples.Address{Raw: base + binary.Entry + 1, Kind: samples.Exact}, samples.Sampled)).Function
		if f == nil {
			t.Fatal("the entry lies in no function")
		}
		if start := x.FrameOf(f, view, samples.CallSite); start == nil || start.Address.Raw != base+binary.Entry {
			t.Errorf("the entry at %#x has the frame %+v", base+binary.Entry, start)
		}
		return f
	}
	first := entryOf(1 << 30)
	if entryOf(1<<40) != first {
		t.Error("another input has a function of its own")
	}
	if entryOf(1<<30, codeindex.Code{Name: "generated", PID: 1, Start: 1 << 50, Size: 1, Life: codeindex.Always}) == first {
		t.Error("a process with generated code shares its functions")
	}
}
