package stackmend_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/internal/testenv"
)

// TestDataFlowsOneWay keeps each stage ignorant of those that it must not know.
func TestDataFlowsOneWay(t *testing.T) {
	const module = "github.com/stackmend/stackmend/"
	mayImport := map[string][]string{
		"internal":  {},
		"samples":   {},
		"codeindex": {"samples"},
		"ingest":    {"samples", "codeindex"},
		"record":    {"samples", "codeindex", "ingest", "fixups"},
		"fixups":    {"samples", "codeindex"},
		"visitors":  {"samples", "codeindex", "fixups"},
		"export":    {"samples"},
		"config":    {"visitors"},
	}
	listing := testenv.Run(t, "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	for line := range strings.Lines(listing) {
		paths := strings.Fields(line)
		stage, _, _ := strings.Cut(strings.TrimPrefix(paths[0], module), "/")
		allowed, isStage := mayImport[stage]
		if !isStage || strings.HasSuffix(paths[0], "test") {
			continue
		}
		for _, path := range paths[1:] {
			inModule, ours := strings.CutPrefix(path, module)
			imported, _, _ := strings.Cut(inModule, "/")
			if ours && imported != stage && imported != "internal" && !slices.Contains(allowed, imported) {
				t.Errorf("%s imports %s", paths[0], path)
			}
		}
	}
}
