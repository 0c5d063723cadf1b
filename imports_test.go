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
	// What only the engine needs of a stage lies in a folder of the stage's name below internal.
	stageOf := func(path string) string {
		top, rest, _ := strings.Cut(strings.TrimPrefix(path, module), "/")
		below, _, _ := strings.Cut(rest, "/")
		if _, isStage := mayImport[below]; top == "internal" && (isStage || below == "engine") {
			return below
		}
		return top
	}
	listing := testenv.Run(t, "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	for line := range strings.Lines(listing) {
		paths := strings.Fields(line)
		stage := stageOf(paths[0])
		allowed, isStage := mayImport[stage]
		if !isStage || strings.HasSuffix(paths[0], "test") {
			continue
		}
		for _, path := range paths[1:] {
			imported := stageOf(path)
			if strings.HasPrefix(path, module) && imported != stage && imported != "internal" && !slices.Contains(allowed, imported) {
				t.Errorf("%s imports %s", paths[0], path)
			}
		}
	}
}

// TestThePublicSurfaceStaysSmall counts what a program can import.
func TestThePublicSurfaceStaysSmall(t *testing.T) {
	const mostPackages, mostNames = 11, 200
	packages, names := 0, 0
	for line := range strings.Lines(testenv.Run(t, "go", "list", "-f", `{{.ImportPath}} {{.Name}} {{len .GoFiles}}`, "./...")) {
		fields := strings.Fields(line)
		if strings.Contains(fields[0], "/internal") || fields[1] == "main" || fields[2] == "0" {
			continue
		}
		packages++
		for line := range strings.Lines(testenv.Run(t, "go", "doc", "-all", fields[0])) {
			if strings.HasPrefix(line, "func ") || strings.HasPrefix(line, "type ") {
				names++
			}
		}
	}
	if packages > mostPackages || names > mostNames {
		t.Errorf("%d packages export %d functions, methods and types; the limits are %d and %d", packages, names, mostPackages, mostNames)
	}
}
