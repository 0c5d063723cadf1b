package framestate

import (
	"testing"

	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
)

func TestQuickStateGoesByThePrologue(t *testing.T) {
	const call, pop = "\xff\xd0", "\x5d"
	for before, want := range map[string]bool{
		amd64Prologue + call:                 true,
		amd64Prologue + pop + call:           false,
		amd64Prologue + amd64Prologue + call: false,
		"\x50" + call:                        false,
	} {
		code := Code{Arch: samples.AMD64, Start: 0x1000, Bytes: []byte(before + pop + "\xc3")}
		at := samples.Address{Raw: code.Start + uint64(len(before))}
		quick, settled := code.QuickState(at)
		if full, _ := Analyze(code).State(at); settled != want || settled && quick != full {
			t.Errorf("%x: settled is %v with %v, and analysis gives %v", before, settled, quick, full)
		}
	}
}

// The whole analysis is the judge of what the unwind rows alone are taken to show.
func TestUnwindRowsAgreeWithTheAnalysis(t *testing.T) {
	source := testenv.Repo("testdata", "programs", "graph.c")
	for name, p := range map[string]*program{
		"gcc": build(t, "gcc -O2 -fno-omit-frame-pointer", source), "clang": build(t, clangAMD64+" -O2 -fno-omit-frame-pointer", source),
		"libc": library(t, "gcc", "libc.so.6"),
	} {
		var inRecord, closed int
		for _, code := range p.functions() {
			analysis := Analyze(code)
			for _, in := range amd64.sweep(nil, code.Bytes, code.Start) {
				quick, settled := code.QuickState(exact(in.address))
				full, _ := analysis.State(exact(in.address))
				// Where fp is saved, the rows do not show that it is still the caller's.
				if settled && (quick.CFA != full.CFA || quick.FP != full.FP && (quick.FP != FPAnything || full.FP != FPCallers)) {
					t.Errorf("%s: at %#x the row gives %v, and the analysis %v", name, in.address, quick, full)
				}
				if settled && quick.FP == FPOwn {
					inRecord++
				}
			}
			if !code.LeavesOnlyInFrame() {
				continue
			}
			closed++
			for _, call := range analysis.Calls {
				if call.FP != FPOwn {
					t.Errorf("%s: the function at %#x leaves its frame at %#x", name, code.Start, call.Address)
				}
			}
		}
		if inRecord == 0 || closed == 0 {
			t.Errorf("%s: the rows settle %d instructions and %d functions", name, inRecord, closed)
		}
	}
}
