package fixups_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestStoredSamplesOfRuntimes mends samples that stackmend record took at many different instructions
// of the small functions in testdata/programs, whose source says who calls them.
func TestStoredSamplesOfRuntimes(t *testing.T) {
	function := regexp.MustCompile(`(?:^| |Graph\.|Graph::)(mix|rotate|clamp|square|area|checksums|geometry|records|descend|label|run)\b|\[missing caller\]`)
	right := regexp.MustCompile(`^((mix|rotate) checksums|mix (descend )*descend|clamp (geometry|records)|(square )?area geometry|label records) run$`)
	for _, runtime := range []string{"hotspot", "dotnet", "node-map"} {
		stacks := process(t, filepath.Join("testdata", "runtimes", runtime+".jsonl"))
		if len(stacks) < 20 {
			t.Errorf("%s: only %d samples", runtime, len(stacks))
		}
		for _, stack := range stacks {
			var names []string
			for _, match := range function.FindAllStringSubmatch(stack, -1) {
				names = append(names, match[1])
			}
			if !right.MatchString(strings.Join(names, " ")) {
				t.Errorf("%s: %s", runtime, stack)
			}
			// A replaced loop in .NET hides the method that called it.
			if runtime == "dotnet" && !strings.Contains(stack, "Main(") {
				t.Errorf("%s lacks Main", stack)
			}
		}
	}
}
