package framestate

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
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
		{"virtual", samples.AMD64, "488b07 ff5010", Call{Address: end - 3, End: end}},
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
