package rustname_test

import (
	"testing"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/rustname"
)

// The paths are those of llvm-cxxfilt, or for the legacy mangling of c++filt, less generic arguments.
var paths = map[string]string{
	"_ZN1a5__two17h0123456789abcdefE":                          "a::__two",
	"_ZN1a13gr$uf6$$udf$e17h0123456789abcdefE.llvm.1":          "a::größe",
	"_ZN27_$LT$$RF$T$u20$as$u20$a$GT$3fmt17h0123456789abcdefE": "<&T as a>::fmt",
	"_RNvC1au9gre_6ka8i":                                       "a::größe",
	"_RNCNCNCNvC1a1f00s0_0B7_":                                 "a::f::{closure#0}::{closure#0}::{closure#2}",
	"_RNvNCNvC1a1f05inner":                                     "a::f::{closure#0}::inner",
	"_RINvC1a1fKnn80000000000000000000000000000000_E":          "a::f",
	"_RNvXC1aDINtB2_2FnTmEEp6OutputuEL_NtB2_1T1f":              "<dyn a::Fn as a::T>::f",
	"_RNvXC1aTAhj10_RShFUKCmElENtB2_1T1f":                      `<([u8; 16], &[u8], unsafe extern "C" fn(u32) -> i32) as a::T>::f`,
	"_RNvB_1f":                                                 "",
	"_ZN4Shop4nameEv":                                          "",
	"_Run":                                                     "",
}

func TestPaths(t *testing.T) {
	for symbol, want := range paths {
		if got, ok := rustname.Path(symbol); ok != (want != "") || ok && got != want {
			t.Errorf("%s is %q (%t), want %q", symbol, got, ok, want)
		}
	}
}

// FuzzPath may neither panic nor hang.
func FuzzPath(f *testing.F) {
	for symbol := range paths {
		f.Add(symbol)
	}
	f.Fuzz(func(_ *testing.T, symbol string) { rustname.Path(symbol) })
}
