package program_test

import (
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/codeindex/program"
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
