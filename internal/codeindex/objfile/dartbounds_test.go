package objfile_test

import (
	"debug/elf"
	"testing"
)

// The reference is the symbols that the compiler has split off.
func TestTheFunctionsOfAStrippedDartSnapshot(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.run("dart compile aot-snapshot -S @apart/symbols -o @bin/mix.aot testdata/mix.dart")
	file := w.open("bin/mix.aot")
	symbols, err := w.elf("apart/symbols").Symbols()
	must(t, err)
	checked := 0
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Size == 0 {
			continue
		}
		checked++
		want, _ := file.Offset(s.Value)
		if last := s.Value + s.Size - 1; file.FunctionOffset(last) != want || chain(file, last) != "" {
			t.Fatalf("%s starts at %#x, want %#x; it is named %q", s.Name, file.FunctionOffset(last), want, chain(file, last))
		}
	}
	if checked == 0 {
		t.Error("no function was checked")
	}
}
