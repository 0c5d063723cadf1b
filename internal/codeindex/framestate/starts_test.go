package framestate

import (
	"slices"
	"testing"

	"github.com/stackmend/stackmend/samples"
)

func TestFindStarts(t *testing.T) {
	const code = "" +
		"\xe8\x0b\x00\x00\x00" + // 00: call 10
		"\x48\x8d\x05\x0c\x00\x00\x00" + // 05: lea rax, 18
		"\xc3\x90\x90\x90" + // 0c: ret, and padding
		"\x74\x01\xc3" + // 10: je 13; ret
		"\x31\xc0\xc3\xcc\xcc" + // 13: the rest of the same function
		"\x31\xc0\xc3" + // 18
		"\xc3" + // 1b: has a symbol
		"\x31\xc0\xc3" // 1c: nothing names it
	got := FindStarts(samples.AMD64, []byte(code), 0x1000, func(address uint64) bool { return address == 0x101b })
	if want := []uint64{0x1000, 0x1010, 0x1018, 0x101b, 0x101c}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}
