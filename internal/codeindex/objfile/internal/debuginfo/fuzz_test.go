package debuginfo

import (
	"debug/elf"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stackmend/stackmend/internal/testenv"
)

type bytesSection []byte

func (s bytesSection) Prefix(n uint64) []byte { return s[:min(n, s.Size())] }
func (s bytesSection) Size() uint64           { return uint64(len(s)) }

// FuzzLines looks addresses up in damaged sections. Nothing may panic or hang. What the lines of
// sound sections are is tested in package objfile, against llvm-symbolizer.
func FuzzLines(f *testing.F) {
	if runtime.GOOS != "linux" {
		f.Skip("needs compilers that write ELF")
	}
	for _, build := range [][]string{{"g++", "-gdwarf-5"}, {"g++", "-gdwarf-3"}, {"clang++", "-gdwarf-5"}} {
		path := filepath.Join(f.TempDir(), "seed")
		testenv.Run(f, build[0], build[1], "-O2", "-shared", "-fPIC", "-nostdlib", "-o", path, "../../testdata/shapes.cc")
		file, err := elf.Open(path)
		if err != nil {
			f.Fatal(err)
		}
		read := func(names ...string) (data []byte) {
			for _, name := range names {
				if s := file.Section(".debug_" + name); s != nil {
					data, _ = s.Data()
				}
			}
			return data
		}
		f.Add(file.Section(".text").Addr, read("info"), read("abbrev"), read("line"), read("aranges"),
			read("ranges", "rnglists"), read("str"), read("str_offsets"), read("addr"))
		_ = file.Close()
	}
	f.Fuzz(func(_ *testing.T, start uint64, info, abbrev, line, aranges, ranges, text, textOffsets, addresses []byte) {
		sections := map[string]bytesSection{
			".debug_info": info, ".debug_abbrev": abbrev, ".debug_line": line, ".debug_aranges": aranges,
			".debug_ranges": ranges, ".debug_rnglists": ranges, ".debug_str": text, ".debug_line_str": text,
			".debug_str_offsets": textOffsets, ".debug_addr": addresses,
		}
		section := func(name string) Section { return sections[name] }
		data := New(section, New(section, nil, nil), nil)
		for offset := uint64(0); offset < 256; offset += 5 {
			data.Lines(start + offset)
			data.Calls(start + offset)
		}
	})
}
