package framestate

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/samples"
)

var shorthands = map[samples.Arch]*strings.Replacer{
	samples.AMD64: strings.NewReplacer("entry", "cfa=sp+8 ra=[cfa-8] fp=fp callers", "framed", framed),
	samples.ARM64: strings.NewReplacer("entry", "cfa=sp ra=lr fp=fp callers", "framed", framed),
}

const framed = "cfa=fp+16 ra=[cfa-8] fp=[cfa-16] own"

var (
	functionLine = regexp.MustCompile(`^([a-z]\w+):$`)
	annotation   = regexp.MustCompile(`// (?:=> (.*?) ?)?(?:-> (.*))?$`)
)

// annotated is a function in testdata/*.s.
type annotated struct {
	name string
	code Code
	// states are by address, and calls in order.
	states map[uint64]string
	calls  []string
}

// assemble builds a source file with a label on each line, to learn the lines' addresses.
func assemble(t testing.TB, command, source string) (functions []annotated, leaf uint64) {
	data, err := os.ReadFile(source)
	if err != nil {
		t.Fatal(err)
	}
	lines := append(strings.Split(string(data), "\n"), "the_end:")
	var labelled []byte
	for n, line := range lines {
		labelled = fmt.Appendf(labelled, "line%d: %s\n", n, strings.TrimSpace(line))
	}
	path := filepath.Join(t.TempDir(), "labelled.s")
	if err := os.WriteFile(path, labelled, 0o600); err != nil {
		t.Fatal(err)
	}
	p := build(t, command+" -nostdlib -static -Wl,-e0", path)
	symbols, text := p.symbols(), p.section(".text")
	var f *annotated
	for n, line := range lines {
		address := symbols[fmt.Sprint("line", n)].Value
		if m := functionLine.FindStringSubmatch(line); m != nil {
			if f != nil {
				f.code = p.code(text, f.code.Start, address)
				f.code.FDE, _ = p.table.Find(f.code.Start)
				functions = append(functions, *f)
			}
			f = &annotated{name: m[1], code: Code{Start: address}, states: map[uint64]string{}}
		} else if m := annotation.FindStringSubmatch(line); m != nil {
			if m[1] != "" {
				f.states[address] = shorthands[p.arch].Replace(m[1])
			}
			if m[2] != "" {
				f.calls = append(f.calls, m[2])
			}
		}
	}
	return functions, symbols["leaf"].Value
}

func describeCall(c Call, leaf uint64) string {
	verb := map[bool]string{false: "call", true: "jump"}[c.Tail]
	target := map[CallKind]string{Indirect: "indirect", Direct: "leaf", ThroughSlot: "[leaf]"}[c.Kind]
	if c.Kind != Indirect && c.Target != leaf {
		target = fmt.Sprintf("%#x", c.Target)
	}
	return fmt.Sprint(verb, " ", target, " ", c.FP)
}

func TestAnnotatedFunctions(t *testing.T) {
	for arch, command := range map[string]string{"amd64": clangAMD64, "arm64": clangARM64 + " -march=armv8.5-a"} {
		functions, leaf := assemble(t, command, "testdata/"+arch+".s")
		for _, want := range functions {
			t.Run(arch+"/"+want.name, func(t *testing.T) {
				f := Analyze(want.code)
				for address, state := range want.states {
					if got, err := f.State(exact(address)); err != nil || got.String() != state {
						t.Errorf("at +%#x: got %v, %v; want %s", address-want.code.Start, got, err, state)
					}
				}
				var calls []string
				for _, c := range f.Calls {
					calls = append(calls, describeCall(c, leaf))
					if found, ok := f.CallBefore(c.End); ok == c.Tail || ok && found != c {
						t.Errorf("CallBefore the end of %+v = %+v, %t", c, found, ok)
					}
				}
				if !slices.Equal(calls, want.calls) {
					t.Errorf("got calls %q, want %q", calls, want.calls)
				}
			})
		}
	}
}
