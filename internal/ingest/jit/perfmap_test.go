package jit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/ingest"
)

func TestPerfMapAsPeopleSaveIt(t *testing.T) {
	const want = "1a00 2f int f(a, b);2000 10 g;"
	for name, test := range map[string]struct{ content, flaw string }{
		"clean":                {"1a00 2f int f(a, b)\n2000 10 g\n", ""},
		"0x and upper case":    {"0x1A00 0X2F int f(a, b)\n0x0000000000002000 0x10 g\n", ""},
		"BOM, CRLF, no end":    {"\ufeff1a00 2f int f(a, b)\r\n\r\n2000 10 g", ""},
		"tabs and runs":        {" 1a00\t2f  int f(a, b) \n2000   10\tg\n", ""},
		"line break in a name": {"1a00 2f int f(a, b)\nrest of it\n2000 10 g\n", "line 2: skipped"},
		"cut in a number":      {"1a00 2f int f(a, b)\n2000 10 g\n3000 1", "line 3: skipped"},
		"past all memory":      {"ffffffffffffffff 2 h\n1a00 2f int f(a, b)\n2000 10 g\n", "line 1: skipped"},
	} {
		file, err := parse(perfMap, []byte(test.content))
		var got strings.Builder
		for _, code := range file.code {
			fmt.Fprintf(&got, "%x %x %s;", code.Start, code.Size, code.Name)
		}
		if flaw, _, _ := strings.Cut(file.flaw, ","); err != nil || got.String() != want || flaw != test.flaw {
			t.Errorf("%s: got %q, flaw %q, error %v", name, &got, file.flaw, err)
		}
	}
}

func TestRefusedPerfMap(t *testing.T) {
	for want, content := range map[string]string{
		"line 1: not a perf map":        "some\nother text\n",
		"line 2: longer than the limit": "1 1 f\n2 1 " + strings.Repeat("x", ingest.MaxStringBytes),
	} {
		if _, err := parse(perfMap, []byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzPerfMap(f *testing.F) {
	for _, test := range decoratedNames {
		f.Add([]byte("1000 20 " + test.giveaway + "\n0x1010 0x20 " + test.announced + "\r\n"))
	}
	fuzzAttach(f, perfMap)
}
