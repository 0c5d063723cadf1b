// Package symbolizertest compares the lines of package objfile with those of llvm-symbolizer, for
// tests and benchmarks.
package symbolizertest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/samples"
)

// Position is a line of a chain, as llvm-symbolizer's JSON has it.
type Position struct {
	FunctionName, FileName string
	Line, StartLine        int
}

// Difference is an address for which the two give different chains.
type Difference struct {
	Address uint64
	Ours    []samples.Line
	Theirs  []Position
}

func (d Difference) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%#x\n", d.Address)
	for _, l := range d.Ours {
		fmt.Fprintf(&text, "  stackmend %s %s:%d, from line %d\n", l.SystemName, l.File, l.Line, l.StartLine)
	}
	for _, p := range d.Theirs {
		fmt.Fprintf(&text, "  llvm      %s %s:%d, from line %d\n", p.FunctionName, p.FileName, p.Line, p.StartLine)
	}
	return text.String()
}

// Listing returns addresses as llvm-symbolizer reads them.
func Listing(addresses []uint64) (text []byte) {
	for _, address := range addresses {
		text = fmt.Appendf(text, "%#x\n", address)
	}
	return text
}

// Compare returns the addresses whose chains differ in length, or in a file, a line, a start line or
// an inlined function's name. The outermost name is left out: each tool has its choice of aliases.
// The reference is the binary that llvm-symbolizer reads.
func Compare(ctx context.Context, file *objfile.File, reference string, addresses []uint64) ([]Difference, error) {
	cmd := exec.CommandContext(ctx, "llvm-symbolizer", "--obj", reference, "--output-style=JSON", "--no-demangle")
	cmd.Env, cmd.Stdin = append(os.Environ(), "DEBUGINFOD_URLS="), bytes.NewReader(Listing(addresses))
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("llvm-symbolizer: %w", err)
	}
	var differences []Difference
	answers := json.NewDecoder(bytes.NewReader(output))
	for _, address := range addresses {
		var answer struct{ Symbol []Position }
		if err := answers.Decode(&answer); err != nil {
			return nil, fmt.Errorf("llvm-symbolizer's answer for %#x: %w", address, err)
		}
		ours := file.Lines(address, true)
		if fold := file.Fold(address); fold.IsAmbiguous() { // llvm-symbolizer takes it for its owner
			ours = fold.Lines(address, fold.Owner(), true)
		}
		if !agree(ours, answer.Symbol) {
			differences = append(differences, Difference{address, ours, answer.Symbol})
		}
	}
	return differences, nil
}

func agree(ours []samples.Line, theirs []Position) bool {
	if len(theirs) == 1 && theirs[0].Line == 0 { // its file is then a guess from the symbol table
		return len(ours) == 0 || len(ours) == 1 && ours[0].Line == 0
	}
	return slices.EqualFunc(ours, theirs, samePlace) && slices.EqualFunc(ours[:len(ours)-1], theirs[:len(theirs)-1], sameName)
}

func samePlace(ours samples.Line, theirs Position) bool {
	return ours.Line == theirs.Line && (theirs.StartLine == 0 || ours.StartLine == theirs.StartLine) &&
		plainPath(ours.File) == plainPath(theirs.FileName)
}

// plainPath evens out what means the same. For DWARF 5, llvm-symbolizer 14 also puts a relative
// compilation directory in twice, as in ./malloc/./malloc/malloc.c.
func plainPath(path string) string {
	if i := strings.LastIndex(path, "/./"); i >= 0 && strings.HasPrefix(path, "./") {
		path = path[i+1:]
	}
	return strings.TrimPrefix(strings.TrimPrefix(path, "file://"), "./")
}

// sameName allows for a function with no linkage name, to whose bare name we add its scopes.
func sameName(ours samples.Line, theirs Position) bool {
	bare, _, _ := strings.Cut(theirs.FunctionName, "<")
	return ours.SystemName == theirs.FunctionName ||
		ours.SystemName == ours.Function && strings.Contains(ours.Function, strings.TrimSpace(bare))
}
