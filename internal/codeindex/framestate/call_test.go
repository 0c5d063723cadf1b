package framestate

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stackmend/stackmend/samples"
)

func TestCallBefore(t *testing.T) {
	const end = 0x1000
	for _, c := range []struct {
		name   string
		arch   samples.Arch
		before string
		want   Call
	}{
		{"direct", samples.AMD64, "4889c7 e8f0ffffff", Call{Address: end - 5, End: end, Kind: Direct, Target: end - 16}},
		{"through the GOT", samples.AMD64, "ff1510000000", Call{Address: end - 6, End: end, Kind: ThroughSlot, Target: end + 16}},
		{"register", samples.AMD64, "4889c7 ffd0", Call{Address: end - 2, End: end}},
		{"virtual", samples.AMD64, "488b07 ff5010", Call{Address: end - 3, End: end, FromTable: true, Entry: 2}},
		{"dispatch table", samples.AMD64, "ff94c800100000", Call{Address: end - 7, End: end}},
		{"jump", samples.AMD64, "e9f0ffffff", Call{}},
		{"no bytes", samples.AMD64, "", Call{}},
		{"bl", samples.ARM64, "ffffff97", Call{Address: end - 4, End: end, Kind: Direct, Target: end - 8}},
		{"blraaz", samples.ARM64, "3f083fd6", Call{Address: end - 4, End: end}},
		{"b", samples.ARM64, "ffffff17", Call{}},
	} {
		if got, ok := CallBefore(c.arch, fromHex(c.before), end); got != c.want || ok != (c.want != Call{}) {
			t.Errorf("%s: got %+v, %t; want %+v", c.name, got, ok, c.want)
		}
	}
}

// callsOut builds a library whose one function calls one function of another.
func callsOut(t *testing.T, command string) *program {
	source := filepath.Join(t.TempDir(), "caller.c")
	if err := os.WriteFile(source, []byte("int callee(void); int caller(void) { return callee() + 1; }"), 0o600); err != nil {
		t.Fatal(err)
	}
	return build(t, command+" -O2 -shared -fPIC -nostdlib", source)
}

func TestStubJumpFindsTheRelocatedSlot(t *testing.T) {
	for _, command := range []string{
		"gcc", "gcc -fcf-protection -Wl,-z,ibtplt", "gcc -fuse-ld=mold",
		clangAMD64, clangAMD64 + " -fcf-protection",
		gccARM64, gccARM64 + " -mbranch-protection=standard -Wl,-z,pac-plt,-z,force-bti",
		clangARM64 + " -mbranch-protection=standard -Wl,-z,pac-plt",
	} {
		t.Run(command, func(t *testing.T) {
			p := callsOut(t, command)
			caller := p.symbols()["caller"]
			stub := Analyze(p.code(p.section(".text"), caller.Value, caller.Value+caller.Size)).Calls[0].Target
			slot := binary.LittleEndian.Uint64(p.section(".rela.plt").Data)
			var got Call
			for _, s := range p.Sections {
				if s.Flags&elf.SHF_EXECINSTR != 0 && stub-s.Addr < s.Size {
					got, _ = StubJump(p.arch, p.section(s.Name).Data[stub-s.Addr:], stub)
				}
			}
			if got.Kind != ThroughSlot || got.Target != slot {
				t.Errorf("got %+v, want a jump through %#x", got, slot)
			}
		})
	}
}

func TestStubJumpRejectsOtherCode(t *testing.T) {
	for name, code := range map[string]string{
		"the lazy binder's entry": "ff3502200000 ff2504200000",
		"a test comes first":      "85ff 7406 ff2504200000",
		"a virtual call":          "488b07 ff6010",
	} {
		if got, ok := StubJump(samples.AMD64, fromHex(code), 0x1000); ok {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestCalleeThatARegisterHolds(t *testing.T) {
	const load, call = "4c8b2df90f0000", "41ffd5" // mov 0x2000, %r13; call *%r13
	for _, c := range []struct {
		name, code string
		arch       samples.Arch
		want       CallKind
	}{
		{"loaded before a loop", load + call + "75fb c3", samples.AMD64, ThroughSlot},
		{"changed in the loop", load + call + "4989c5 75f8 c3", samples.AMD64, Indirect},
		{"loaded on one path only", "7407" + load + call + "c3", samples.AMD64, Indirect},
		// adrp x19, 0x2000; ldr x19, [x19]; loop: blr x19; cbnz w0, loop; ret
		{"loaded before a loop on arm64", "130000b0 730240f9 60023fd6 e0ffff35 c0035fd6", samples.ARM64, ThroughSlot},
	} {
		got := Analyze(Code{Arch: c.arch, Start: 0x1000, Bytes: fromHex(c.code)}).Calls[0]
		if got.Kind != c.want || c.want == ThroughSlot && got.Target != 0x2000 {
			t.Errorf("%s: got %+v", c.name, got)
		}
	}
}

func TestInLoop(t *testing.T) {
	// xor; loop: inc; jne loop; xor; rep movsb; xor; xor; ret
	f := Analyze(Code{Arch: samples.AMD64, Start: 0x1000, Bytes: fromHex("31c0 ffc0 75fc 31c0 f3a4 31c0 31c0 c3")})
	for offset, want := range map[uint64]bool{0: false, 2: true, 4: true, 6: false, 8: true, 12: false} {
		if got := f.InLoop(0x1000 + offset); got != want {
			t.Errorf("at offset %d: got %t", offset, got)
		}
	}
}

func TestScans(t *testing.T) {
	for arch, code := range map[samples.Arch]string{
		samples.AMD64: "488d3df90f0000 e8f41f0000 c3", // lea 0x2000, %rdi; call 0x3000
		samples.ARM64: "000000b0 00000091 fe070094",   // adrp x0, 0x2000; add x0, x0, 0; bl 0x3000
	} {
		var taken, called []uint64
		ScanAddresses(arch, fromHex(code), 0x1000, false, func(address uint64) { taken = append(taken, address) })
		ScanCalls(arch, fromHex(code), 0x1000, func(_, target uint64) { called = append(called, target) })
		if !slices.Equal(taken, []uint64{0x2000}) || !slices.Equal(called, []uint64{0x3000}) {
			t.Errorf("%s: takes %#x and calls %#x", arch, taken, called)
		}
	}
}

func TestScanAddressesFindsAnInstructionAtEveryOffset(t *testing.T) {
	const size, lea = 48, "\x8d\x3d\x00\x00\x00\x00" // of the next instruction's address
	for offset := range size - len(lea) + 1 {
		code := slices.Repeat([]byte{0x89, 0x05}, size/2) // a store, which is much like it
		copy(code[offset:], lea)
		var taken []uint64
		ScanAddresses(samples.AMD64, code, 0x1000, false, func(address uint64) { taken = append(taken, address) })
		if want := uint64(0x1000 + offset + len(lea)); !slices.Equal(taken, []uint64{want}) {
			t.Errorf("got %#x, want %#x", taken, want)
		}
	}
}
