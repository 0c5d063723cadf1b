package pointers

import (
	"cmp"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stackmend/stackmend/samples"
)

func TestFilter(t *testing.T) {
	const (
		sp           = 0x7000_0000
		a, b, c, end = 0x40_1010, 0x40_1020, 0x40_1030, 0x40_2000 // code
		secret       = 0x7465_7263_6573
		elsewhere    = 0x5000_0000 // another stack
		signature    = 0x2a << 48
		blank        = samples.Withheld
	)
	type words = []uint64
	for _, test := range []struct {
		name                 string
		arch                 samples.Arch
		fp                   uint64
		callers, stack, want words
		// These are unset where the filter must change nothing.
		wantFP      uint64
		wantCallers words
	}{
		{
			name: "a whole chain needs only its first record", fp: sp + 8, callers: words{a, b},
			stack: words{secret, sp + 32, a, secret, 0, b, secret},
			want:  words{blank, sp + 32, a},
		}, {
			name: "a frameless leaf", fp: sp + 8, callers: words{b, c},
			stack: words{a, sp + 24, b, 0, c},
			want:  words{a, sp + 24, b},
		}, {
			name: "a frameless function in mid-stack keeps the record after it", fp: sp, callers: words{a, c, c},
			stack: words{sp + 32, a, secret, b, sp + 48, c, 0, c},
			want:  words{sp + 32, a, blank, b, sp + 48, c},
		}, {
			name: "a broken chain keeps all up to the last return address", fp: secret, wantFP: withheldExit,
			stack: words{sp + 24, a, 0, 7, end, secret, 0},
			want:  words{sp + 24, a, 0, blank, end},
		}, {
			name: "records past the kernel's depth limit", fp: sp, callers: words{a},
			stack: words{sp + 16, a, sp + 32, b, 0, c},
			want:  words{sp + 16, a, sp + 32, b, 0, c},
		}, {
			name: "a chain that goes on in another stack", fp: sp, callers: words{a, c},
			stack: words{elsewhere, a, elsewhere, elsewhere + 8, b},
			want:  words{elsewhere, a, elsewhere, blank, b},
		}, {
			name: "a walk that went on through data", fp: sp, callers: words{a, secret, 0, c}, wantCallers: words{a, blank, 0, c},
			stack: words{elsewhere, a, secret, b},
			want:  words{withheldExit, a, blank, b},
		}, {
			name: "a key that was saved as the caller's fp", fp: sp, callers: words{a},
			stack: words{secret, a, secret, b},
			want:  words{withheldExit, a, withheldExit, b},
		}, {
			name: "a record that changed before it was copied", fp: sp, callers: words{a, c},
			stack: words{sp + 16, a, 0, b},
			want:  words{sp + 16, a, 0, b},
		}, {
			name: "a chain in a circle", fp: sp, callers: words{a, a, a},
			stack: words{sp, a, b},
			want:  words{sp, a, b},
		}, {
			name: "signed return addresses", arch: samples.ARM64, fp: sp + 16, callers: words{b, c},
			stack: words{secret, a | signature, sp + 32, b | signature, 0, c | signature},
			want:  words{blank, a | signature, sp + 32, b | signature},
		}, {name: "no copy", fp: sp, callers: words{a}},
	} {
		t.Run(test.name, func(t *testing.T) {
			var code Code
			code.Add(0x40_1000, 0x1000)
			s := samples.Sample{
				SP: sp, FP: test.fp, LR: secret + 1, Chain: []samples.Address{{Raw: 1 << 63, Mode: samples.Kernel}, {Raw: a, Kind: samples.Exact}},
				Registers: samples.Registers{Mask: 0b10110, Values: words{secret, b, secret}},
			}
			for _, caller := range test.callers {
				s.Chain = append(s.Chain, samples.Address{Raw: caller})
			}
			s.StackBytes, _ = binary.Append(nil, binary.LittleEndian, test.stack)
			filter := Filter{Arch: test.arch, Shorten: true}
			filter.Apply(&s, &code, []byte("other samples"))

			got := make(words, len(s.StackBytes)/wordSize)
			_, _ = binary.Decode(s.StackBytes, binary.LittleEndian, got)
			if !slices.Equal(got, test.want) {
				t.Errorf("kept %x, want %x", got, test.want)
			}
			if want := cmp.Or(test.wantFP, test.fp); s.FP != want || s.LR != blank {
				t.Errorf("kept fp %x and lr %x, want %x and none", s.FP, s.LR, want)
			}
			if test.wantCallers == nil {
				test.wantCallers = test.callers
			}
			if !slices.EqualFunc(s.Chain[2:], test.wantCallers, func(a samples.Address, want uint64) bool { return a.Raw == want }) {
				t.Errorf("kept the callers %x, want %x", s.Chain[2:], test.wantCallers)
			}
			if s.Registers.Mask != 0b100 || !slices.Equal(s.Registers.Values, words{b}) {
				t.Errorf("kept the registers %x, want only the one that points at code", s.Registers)
			}
		})
	}
}

func TestCode(t *testing.T) {
	var code Code
	code.Add(0x9000, 0x1000)
	code.Add(1<<40, 1<<36)
	code.Add(0x2000, 0x1000)
	code.Add(0x1000, 0x3000)
	for address, want := range map[uint64]bool{
		0xfff: false, 0x1000: true, 0x3fff: true, 0x4000: true, 0x4001: false, 0x9800: true,
		1<<40 + 1<<35: true, 1<<41 + 0x1000: false,
	} {
		if got := code.mayContain(address) && code.Contains(address); got != want {
			t.Errorf("%#x is code: %v, want %v", address, got, want)
		}
	}
}
