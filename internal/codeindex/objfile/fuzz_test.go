package objfile_test

import (
	"testing"

	"github.com/stackmend/stackmend/internal/codeindex/objfile"
)

// FuzzELF asks everything of a damaged binary. Nothing may panic or hang.
func FuzzELF(f *testing.F) {
	w := newWorkshop(f)
	const small = " -shared -fPIC -nostartfiles -Wl,-z,noseparate-code,-z,norelro -o @seed" + tally
	for _, command := range []string{"gcc", "gcc -gz", "clang -gdwarf-4", "aarch64-linux-gnu-gcc -Wl,-z,max-page-size=4096"} {
		w.run(command + small)
		f.Add(w.read("seed"))
	}
	f.Fuzz(func(t *testing.T, image []byte) {
		file, err := tryOpen(t, objfile.Search{}, objfile.Ref{Image: image})
		if err != nil {
			return
		}
		for offset := uint64(0); offset < 0x1000; offset += 24 {
			address, _ := file.Address(offset)
			if s, ok := file.Function(address); ok && address-s.Start >= s.Size {
				t.Errorf("%#x is outside its symbol %+v", address, s)
			}
			file.Lines(address, true)
			file.Slot(address)
			file.Bytes(address, 64)
		}
		file.Export("tally", "")
		file.Section(".debug_info")
		file.IsStatic()
		_ = file.WhyUnnamed()
	})
}
