package framestate

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/samples"
)

func TestWithholdConstants(t *testing.T) {
	const secret, half, zeros = "7365637265742121", "73656372", "00000000"
	for _, test := range []struct {
		name       string
		arch       samples.Arch
		reached    int
		code, want string
	}{
		{"movabs rax, secret; ret", samples.AMD64, 0, "48b8" + secret + "c3", "48b8" + zeros + zeros + "c3"},
		{"movabs rax, code; call rax", samples.AMD64, 0, "48b8 0010000000700000 ffd0", ""},
		{"xor ecx, half; lea eax, [rdi+half]", samples.AMD64, 0, "81f1" + half + "8d87" + half, "81f1" + zeros + "8d87" + zeros},
		{"sub rsp, 1 MiB; mov eax, 4096; call far", samples.AMD64, 0, "4881ec00001000 b800100000 e8" + half, ""},
		{"ret; a table", samples.AMD64, 0, "c3" + half, "c3 cccccccc"},
		{"je over a ret to a pop", samples.AMD64, 0, "7401 c3 5d c3" + half, "7401 c3 5d c3 cccccccc"},
		{"ret; a handler that was sampled", samples.AMD64, 1, "c3 5d c3" + half, "c3 5d c3 cccccccc"},
		{"movk x0, #0x6573, lsl 16; ret", samples.ARM64, 0, "60aeacf2 c0035fd6", "0000a0f2 c0035fd6"},
		{"ldr x0, literal; ret; secret", samples.ARM64, 0, "40000058 c0035fd6" + secret, "40000058 c0035fd6" + zeros + zeros},
	} {
		if test.want == "" {
			test.want = test.code
		}
		code, _ := hex.DecodeString(strings.ReplaceAll(test.code, " ", ""))
		WithholdConstants(test.arch, code, test.reached, func(address uint64) bool { return address == 0x7000_0000_1000 })
		if got := hex.EncodeToString(code); got != strings.ReplaceAll(test.want, " ", "") {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}
