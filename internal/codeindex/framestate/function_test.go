package framestate

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
)

func fromHex(text string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		panic(err)
	}
	return data
}

func ExampleAnalyze() {
	// push rbp; mov rbp, rsp; call 0x2000; pop rbp; ret
	f := Analyze(Code{Arch: samples.AMD64, Start: 0x1000, Bytes: fromHex("55 4889e5 e8f70f0000 5d c3")})
	for _, pc := range []uint64{0x1000, 0x1001, 0x1004, 0x100a} {
		state, _ := f.State(samples.Address{Raw: pc, Kind: samples.Exact})
		fmt.Println(state)
	}
	fmt.Printf("builds a frame: %t, calls %#x\n", f.BuildsFrame, f.Calls[0].Target)
	// Output:
	// cfa=sp+8 ra=[cfa-8] fp=fp callers
	// cfa=sp+16 ra=[cfa-8] fp=fp callers
	// cfa=fp+16 ra=[cfa-8] fp=[cfa-16] own
	// cfa=sp+8 ra=[cfa-8] fp=fp callers
	// builds a frame: true, calls 0x2000
}

func TestStateAtReturnAddress(t *testing.T) {
	for _, c := range []struct {
		name       string
		arch       samples.Arch
		code, want string
	}{
		{"the call ends the function", samples.AMD64, "55 4889e5 e800010000", framed},
		{"the call overwrites a saved lr", samples.ARM64, "fe0f1ff8 40000094", "cfa=sp+16 ra=[cfa-16] fp=fp callers"},
		{"the call overwrites the only lr", samples.ARM64, "40000094", "unknown"},
		{"another architecture", "riscv64", "55 4889e5 e800010000", "unknown"},
		{"no code", samples.AMD64, "", "unknown"},
	} {
		code := fromHex(c.code)
		got, err := Analyze(Code{Arch: c.arch, Start: 0x1000, Bytes: code}).State(samples.Address{Raw: 0x1000 + uint64(len(code))})
		if err != nil || got.String() != c.want {
			t.Errorf("%s: got %v, %v; want %s", c.name, got, err, c.want)
		}
	}
}

func TestJumpTableAmidCode(t *testing.T) {
	// push rbp; mov rbp, rsp; jmp [r9+r8*8]; the address of the next instruction; leave; ret
	const start = 0x7f1d06ef0000
	f := Analyze(Code{Arch: samples.AMD64, Start: start, Bytes: fromHex("55 4889e5 43ff24c1 1000ef061d7f0000 c9 c3")})
	atLeave, _ := f.State(exact(start + 16))
	atReturn, _ := f.State(exact(start + 17))
	if atLeave.String() != framed || atReturn.FP != FPCallers {
		t.Errorf("got %v, and then %v", atLeave, atReturn)
	}
}

// eachInstruction visits all instructions but padding and traps.
func eachInstruction(code Code, visit func(address uint64)) {
	for _, in := range machineOf(code.Arch).sweep(nil, code.Bytes, code.Start) {
		if in.flow != flowPadding && in.flow < flowTrap {
			visit(in.address)
		}
	}
}

// conflicts reports whether two known states cannot both be true.
func conflicts(a, b State) bool {
	differ := func(x, y Rule) bool { return x.Kind == y.Kind && x.Base == y.Base && x != y }
	return differ(a.CFA, b.CFA) || differ(a.Return, b.Return) || differ(a.CallerFP, b.CallerFP) ||
		a.FP != FPAnything && b.FP != FPAnything && a.FP != b.FP
}

func TestInstructionsAgreeWithCFI(t *testing.T) {
	rust := testenv.Repo("testdata", "programs", "search.rs")
	for name, get := range map[string]func(t *testing.T) *program{
		"libc":            func(t *testing.T) *program { return library(t, "gcc", "libc.so.6") },
		"libstdc++":       func(t *testing.T) *program { return library(t, "g++", "libstdc++.so.6") },
		"libc on arm64":   func(t *testing.T) *program { return library(t, gccARM64, "libc.so.6") },
		"Rust's standard": func(t *testing.T) *program { return build(t, "rustc --edition=2021", rust) },
		"clang":           func(t *testing.T) *program { return build(t, clangAMD64+" -O2 -shared -fPIC", "testdata/shapes.c") },
	} {
		t.Run(name, func(t *testing.T) {
			p := get(t)
			m := machineOf(p.arch)
			var total, unknown, wrong float64
			for _, code := range p.functions() {
				fde := code.FDE
				if entry, _ := fde.State(exact(code.Start)); m.frameOf(entry) != m.calledFrame() {
					continue // a cold part
				}
				code.FDE = nil
				f := Analyze(code)
				eachInstruction(code, func(address uint64) {
					told, _ := fde.State(exact(address))
					seen, _ := f.State(exact(address))
					total++
					if !seen.Known() {
						unknown++
					} else if conflicts(told, seen) {
						wrong++
					}
				})
			}
			// Some of glibc's assembly has no CFI for its pushes, and C++ has handlers that only jump.
			t.Logf("of %.0f instructions, %.0f are unknown and %.0f differ", total, unknown, wrong)
			if total < 100 || unknown > 0.02*total || wrong > 0.001*total {
				t.Fail()
			}
		})
	}
}

func TestDartSnapshotIsUnderstood(t *testing.T) {
	compiler(t, "dart")
	dart, err := filepath.EvalSymlinks(testenv.Program(t, "dart"))
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(filepath.Dir(dart), "snapshots", "dart2js_aot.dart.snapshot")
	if _, err := os.Stat(path); err != nil {
		testenv.Lacks(t, "dart2js")
	}
	p := open(t, path)
	text := p.section(".text")
	var total, unknown float64
	for _, s := range p.symbols() {
		if s.Value-text.Address < uint64(len(text.Data)) && !strings.HasPrefix(s.Name, "_kDart") {
			code := p.code(text, s.Value, s.Value+s.Size)
			f := Analyze(code)
			eachInstruction(code, func(address uint64) {
				state, _ := f.State(exact(address))
				total++
				if !state.Known() {
					unknown++
				}
			})
		}
	}
	if total < 1e5 || unknown > 0.001*total {
		t.Errorf("%.0f of %.0f instructions are unknown", unknown, total)
	}
}

// libc has code for SSE, AVX and AVX-512.
func TestLengthsAgreeWithObjdump(t *testing.T) {
	p := library(t, "gcc", "libc.so.6")
	listing := testenv.Run(t, "objdump", "-d", "-j", ".text", "--insn-width=15", p.path)
	text, count := p.section(".text"), 0
	for line := range strings.Lines(listing) {
		fields := strings.Split(line, "\t")
		address, err := strconv.ParseUint(strings.Trim(fields[0], " :"), 16, 64)
		if len(fields) < 3 || err != nil {
			continue
		}
		var in instruction
		decodeAMD64(&in, text.Data[address-text.Address:])
		const fwait = 0x9b // which objdump joins to the next instruction
		if want := fromHex(fields[1]); int(in.length) != len(want) && want[0] != fwait {
			t.Fatalf("got length %d for %s", in.length, line)
		}
		if writesFP.MatchString(fields[2]) && !readsOnly.MatchString(fields[2]) && !in.writes(rbp) {
			t.Fatalf("missed that rbp is written by %s", line)
		}
		count++
	}
	if count < 1e5 {
		t.Errorf("only %d instructions", count)
	}
}

var (
	writesFP  = regexp.MustCompile(`,%(rbp|ebp|bp|bpl)\s`)
	readsOnly = regexp.MustCompile(`^(cmp|test|bt) `)
)

func (in *instruction) writes(r register) bool {
	s, _ := listing{*in}.definition(r)
	return s.action != 0 || in.clobbers&r.set() != 0
}

func FuzzAnalyze(f *testing.F) {
	f.Add(fromHex("55 4889e5 7405 e8f70f0000 ffe0 488d6590 ebf1 c9 c3"), false)
	f.Add(fromHex("bba8000000 e800010000 488b75f8 59 488d24dc 51 ff3424 62f15d48fe6c2401 c3"), false)
	f.Add(fromHex("3f2303d5 fd7bbfa9 fd030091 10000090 110640f9 20023fd6 400000b4 fd7bc1a8 ff0b5fd6"), true)
	f.Fuzz(func(t *testing.T, data []byte, isARM bool) {
		code := Code{Arch: samples.AMD64, Start: 0x1000, Bytes: data}
		if isARM {
			code.Arch = samples.ARM64
		}
		function := Analyze(code)
		for offset := range uint64(len(data) + 2) {
			if s, _ := function.State(exact(code.Start + offset)); s.FP == FPOwn && (!s.Known() || !function.BuildsFrame) {
				t.Errorf("at +%#x: a frame record, yet the state is %v", offset, s)
			}
		}
		for _, c := range function.Calls {
			if _, ok := CallBefore(code.Arch, data[:c.End-code.Start], c.End); !ok && !c.Tail && isARM {
				t.Errorf("%+v is no call when read backwards", c)
			}
		}
		StubJump(code.Arch, data, code.Start)
	})
}

func TestHugeFunctionOfOrphans(t *testing.T) {
	// Quadratic work on these 200,000 blocks would outlast the test's time limit.
	code := Code{Arch: samples.AMD64, Start: 0x1000, Bytes: bytes.Repeat(fromHex("55 4889e5 ffd0 c9 c3"), 200_000)}
	if s, _ := Analyze(code).State(exact(code.Start + uint64(len(code.Bytes)) - 2)); s.String() != framed {
		t.Errorf("got %v", s)
	}
}

func BenchmarkAnalyze(b *testing.B) {
	functions := library(b, "gcc", "libc.so.6").functions()
	size := 0
	for _, code := range functions {
		size += len(code.Bytes)
	}
	b.SetBytes(int64(size))
	b.ReportAllocs()
	for b.Loop() {
		for _, code := range functions {
			Analyze(code)
		}
	}
	b.ReportMetric(float64(len(functions)), "functions/op")
}
