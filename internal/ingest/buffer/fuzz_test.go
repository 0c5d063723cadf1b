package buffer

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"testing"

	"github.com/stackmend/stackmend/ingest"
)

// checkAnyInput holds for all data: going on never makes more of an intact input, and what was
// read survives being written.
func checkAnyInput(t *testing.T, format ingest.Format, data []byte) {
	format.Recognizes(data)
	lenient, _, lenientErr := load(format, data, true)
	strict, _, err := load(format, data, false)
	if err != nil {
		return
	}
	if lenientErr != nil {
		t.Fatalf("going on: %v", lenientErr)
	}
	checkSame(t, lenient, strict)
	checkSame(t, mustLoad(t, JSONLines, strict.encode(t, NewJSONLinesWriter, 100)), strict)
}

func FuzzJSONLines(f *testing.F) {
	f.Add([]byte(cleanText(f)))
	f.Add(everyField(f).encode(f, NewJSONLinesWriter, 1))
	f.Add([]byte(sampleWith(`"x":{"a":["}]\"",[]],"b":-1.5e3,"c":null},"callers":[1e3,"\u0031"]`)))
	f.Fuzz(func(t *testing.T, data []byte) {
		checkAnyInput(t, JSONLines, data)
		for line := range bytes.Lines(data) {
			checkAgainstStandardLibrary(t, bytes.TrimSpace(line))
		}
	})
}

// checkAgainstStandardLibrary checks that each value of a valid object is delimited rightly.
func checkAgainstStandardLibrary(t *testing.T, line []byte) {
	if !json.Valid(line) || line[0] != '{' {
		return
	}
	members, err := appendJSONMembers(nil, line, objectKind, len(line))
	isTorn := func(m member) bool { return m.container != nil && !json.Valid(m.data) }
	if err != nil || slices.ContainsFunc(members, isTorn) {
		t.Fatalf("%s: %v", line, err)
	}
}

func FuzzArrow(f *testing.F) {
	f.Add(everyField(f).encode(f, NewArrowWriter, 2))
	if exec.Command("python3", "-c", "import pyarrow").Run() == nil {
		for _, table := range pyarrowTables(f) {
			f.Add(table)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkAnyInput(t, Arrow, data) })
}
