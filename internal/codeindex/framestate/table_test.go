package framestate

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
)

// readelfRule translates a cell of readelf's table, if it is a plain slot or CFA.
func readelfRule(cell string) (string, bool) {
	rule := strings.NewReplacer("rsp", "sp", "rbp", "fp", "x29", "fp").Replace(strings.TrimSuffix(cell, "+0"))
	if strings.HasPrefix(cell, "c-") {
		return "[cfa" + cell[1:] + "]", true
	}
	return rule, strings.HasPrefix(rule, "sp") || strings.HasPrefix(rule, "fp")
}

// checkRow compares a state with a row of readelf's table.
func checkRow(arch samples.Arch, s State, columns, cells []string) error {
	rules := map[string]Rule{
		"CFA": s.CFA, "ra": s.Return, "rbp": s.CallerFP, "x29": s.CallerFP,
		"rbx": callerRule(s, arch, 3), "r15": callerRule(s, arch, 15), "x19": callerRule(s, arch, 19), "x28": callerRule(s, arch, 28),
	}
	for i, column := range columns {
		got, tracked := rules[column]
		want, plain := readelfRule(cells[i])
		offset, _ := strconv.Atoi(cells[i][1:])
		popped := s.CFA.Base == SP && int(s.CFA.Offset)+offset < 0 && got.Kind == Value
		if tracked && plain && !popped && got.String() != want {
			return fmt.Errorf("%s is %v, want %s", column, got, want)
		}
	}
	return nil
}

func TestTableAgreesWithReadelf(t *testing.T) {
	shapes := func(command string) func(*testing.T) *program {
		return func(t *testing.T) *program {
			return build(t, command+" -O2 -shared -fPIC -nostdlib", "testdata/shapes.c")
		}
	}
	for name, get := range map[string]func(*testing.T) *program{
		"libc":                func(t *testing.T) *program { return library(t, "gcc", "libc.so.6") },
		"libc on arm64":       func(t *testing.T) *program { return library(t, gccARM64, "libc.so.6") },
		"no search table":     shapes("gcc -Wl,--no-eh-frame-hdr"),
		"debug_frame":         shapes("gcc -g -fno-asynchronous-unwind-tables"),
		"clang's debug_frame": shapes(clangAMD64 + " -g -fno-asynchronous-unwind-tables -fno-unwind-tables"),
		"64-bit debug_frame":  shapes("gcc -g -gdwarf64 -fno-reorder-blocks-and-partition -fno-dwarf2-cfi-asm -fno-asynchronous-unwind-tables"),
	} {
		t.Run(name, func(t *testing.T) {
			p := get(t)
			var columns []string
			var bounds string
			rows, unsupported := 0, 0
			for line := range strings.Lines(testenv.Run(t, "readelf", "--debug-dump=frames-interp,no-follow-links", p.path)) {
				fields := strings.Fields(line)
				switch {
				case len(fields) < 2:
				case len(fields) > 3 && (fields[3] == "CIE" || fields[3] == "FDE"):
					_, bounds, _ = strings.Cut(fields[len(fields)-1], "pc=")
				case fields[0] == "LOC":
					columns = fields[1:]
				case bounds != "" && len(fields[0]) == 16 && len(fields) == len(columns)+1 && !strings.HasSuffix(bounds, fields[0]):
					address, _ := strconv.ParseUint(fields[0], 16, 64)
					fde, err := p.table.Find(address)
					if err != nil || fmt.Sprintf("%016x..%016x", fde.Start, fde.End) != bounds {
						t.Fatalf("at %#x: got %+v, %v; want %s", address, fde, err, bounds)
					}
					state, err := fde.State(exact(address))
					if err == nil {
						err = checkRow(p.arch, state, columns, fields[1:])
					}
					rows++
					if errors.Is(err, ErrUnsupported) {
						unsupported++ // setcontext and longjmp switch stacks
					} else if err != nil {
						t.Errorf("at %#x: %v", address, err)
					}
				}
			}
			t.Logf("%d rows, %d unsupported", rows, unsupported)
			if rows < 20 || unsupported > rows/1000 {
				t.Fail()
			}
		})
	}
}

const (
	testStart = 0x1000
	testSize  = 0x100
)

// ehFrame lays out a CIE as x86-64's compilers write it, and an FDE for each program. They cover
// testSize bytes each, from testStart on.
func ehFrame(programs ...string) Section {
	var data []byte
	add := func(id int, body []byte) {
		data = binary.LittleEndian.AppendUint32(data, uint32(4+len(body)))
		data = append(binary.LittleEndian.AppendUint32(data, uint32(id)), body...)
	}
	add(0, fromHex("01 7a5200 01 78 10 01 03  0c0708 9001"))
	for i, program := range programs {
		body := binary.LittleEndian.AppendUint32(nil, uint32(testStart+i*testSize))
		body = binary.LittleEndian.AppendUint32(body, testSize)
		add(len(data)+4, append(body, fromHex("00"+program)...))
	}
	return Section{Address: 0x8000, Data: data}
}

func stateAt(table *Table, at samples.Address) (State, error) {
	fde, err := table.Find(at.Attribution())
	if err != nil {
		return State{}, err
	}
	return fde.State(at)
}

func TestRules(t *testing.T) {
	const (
		entry = "cfa=sp+8 ra=[cfa-8] fp=fp callers"
		plt   = "0f0b 7708 8000 3f1a 3b2a 3324 22"
	)
	for _, c := range []struct {
		name, program string
		offset        uint64
		want          string
		err           error
	}{
		{"before an advance", "41 0e10", 0, entry, nil},
		{"fp pushed", "41 0e10 8602", 1, "cfa=sp+16 ra=[cfa-8] fp=[cfa-16] anything", nil},
		{"frame built", "41 0e10 8602 43 0d06", 4, framed, nil},
		{"fp popped, its rule not withdrawn", "41 0e10 8602 41 0e08", 2, entry, nil},
		{"fp saved in the red zone", "41 8602", 1, "cfa=sp+8 ra=[cfa-8] fp=[cfa-16] anything", nil},
		{"after an epilogue", "0c0610 8602 41 0a 0c0708 41 0b", 2, framed, nil},
		{"CFA in rbx", "0c0320", 0, "cfa=r3+32 ra=[cfa-8] fp=fp callers", nil},
		{"realigned", "0f03 7678 06  100602 7600", 0, "cfa=[fp-8] ra=[cfa-8] fp=[fp] own", nil},
		{"realigned, in the epilogue", "100602 7600 0c0a00", 0, "cfa=r10 ra=[cfa-8] fp=unknown anything", nil},
		{"sp saved on the stack", "0f05 7728 06 2308", 0, "cfa=[sp+40]+8 ra=[cfa-8] fp=fp callers", nil},
		{"PLT before its push", plt, 0x16, entry, nil},
		{"PLT after its push", plt, 0x1b, "cfa=sp+16 ra=[cfa-8] fp=fp callers", nil},
		{"return address popped", "0e00 091005", 0, "cfa=sp ra=r5 fp=fp callers", nil},
		{"outermost", "0710", 0, "cfa=sp+8 ra=undefined fp=fp callers", nil},
		{"longjmp", "0c0500 090708", 0, "unknown", ErrUnsupported},
		{"CFA in a vector register", "0c1108", 0, "unknown", ErrUnsupported},
		{"sum of two registers", "0f05 7700 7000 22", 0, "unknown", ErrUnsupported},
		{"before the damage", "41 3f", 0, entry, nil},
		{"unknown instruction", "41 3f", 1, "unknown", ErrDamaged},
		{"nothing remembered", "0b", 0, "unknown", ErrDamaged},
		{"cut operand", "0e80", 0, "unknown", ErrDamaged},
		{"past the end", "", testSize, "unknown", ErrNoEntry},
	} {
		got, err := stateAt(NewTable(samples.AMD64, Sections{EHFrame: ehFrame(c.program)}), exact(testStart+c.offset))
		if got.String() != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: got %v, %v; want %s, %v", c.name, got, err, c.want, c.err)
		}
	}
}

func TestDamageCostsOneEntry(t *testing.T) {
	p := build(t, "gcc -O2 -shared -fPIC -nostdlib", "testdata/shapes.c")
	functions := p.functions()
	victim := functions[2].FDE
	const length, ciePointer = 0, 4
	for _, c := range []struct {
		name        string
		field       uint64
		searchTable bool
	}{
		{"length", length, true},
		{"CIE pointer", ciePointer, true},
		{"CIE pointer, with no search table", ciePointer, false},
	} {
		sections := p.frameSections()
		copy(sections.EHFrame.Data[victim.offset+c.field:], "\xfe\xff\xff\x7f")
		if !c.searchTable {
			sections.EHFrameHdr = Section{}
		}
		table := NewTable(p.arch, sections)
		for _, code := range functions {
			if _, err := stateAt(table, exact(code.Start)); errors.Is(err, ErrDamaged) != (code.FDE == victim) {
				t.Errorf("%s: at %#x: %v", c.name, code.Start, err)
			}
		}
	}
}

func TestSignalReturnAgreesWithLibc(t *testing.T) {
	p := library(t, "gcc", "libc.so.6")
	functions := p.functions()
	code := functions[slices.IndexFunc(functions, func(c Code) bool { return c.FDE.Signal })]
	// The FDE starts a byte early, so that it covers the attribution address.
	want, err := code.FDE.State(samples.Address{Raw: code.Start + 1})
	if got, ok := SignalReturn(p.arch, code.Bytes[1:]); err != nil || !ok || got != want {
		t.Errorf("got %v, want %v, %v", got, want, err)
	}
	if _, ok := SignalReturn(p.arch, code.Bytes); ok {
		t.Error("took other code for the trampoline")
	}
}

func FuzzTable(f *testing.F) {
	seed := ehFrame("41 0e10 8602 43 0d06 41 0a 0c0708 41 0b", "0f0b 7708 8000 3f1a 3b2a 3324 22  100602 7600").Data
	f.Add(seed, []byte{}, false)
	f.Add(seed, fromHex("011b033b 00000000 01000000 00100000 16800000"), true)
	f.Add(fromHex("0e000000 ffffffff 04 00 0800 01 78 10 0c0708  17000000 00000000 0010000000000000 0001000000000000 419001"), []byte{}, false)
	f.Fuzz(func(t *testing.T, frames, header []byte, isARM bool) {
		arch := samples.AMD64
		if isARM {
			arch = samples.ARM64
		}
		table := NewTable(arch, Sections{Section{0x8000, frames}, Section{0, header}, func() []byte { return frames }})
		for address := uint64(testStart); address < testStart+2*testSize; address += 37 {
			state, err := stateAt(table, exact(address))
			if state.Known() == (errors.Is(err, ErrNoEntry) || errors.Is(err, ErrDamaged) || errors.Is(err, ErrUnsupported)) {
				t.Errorf("at %#x: got %v, %v", address, state, err)
			}
		}
		if fde, err := table.Find(testStart); err == nil {
			code := bytes.Repeat(fromHex("55 4889e5 ffd0 5d c3"), 2)
			Analyze(Code{Arch: arch, Start: testStart, Bytes: code, FDE: fde})
		}
	})
}

func callerRule(s State, arch samples.Arch, r Register) Rule {
	if i := slices.Index(Preserved(arch), r); i >= 0 {
		return s.Caller(i, r)
	}
	return Rule{}
}
