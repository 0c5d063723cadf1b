//go:build linux

// Package docs holds the manual, and the tests that keep it true.
package docs

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/internal/testenv"
)

// find returns, by page, the first group of each match in the README and the manual.
func find(t *testing.T, pattern string) map[string][]string {
	t.Helper()
	pages, _ := filepath.Glob("*.md")
	found := map[string][]string{}
	for _, page := range append(pages, "../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
			found[page] = append(found[page], match[1])
		}
	}
	if len(found) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return found
}

func TestChainFilesLoad(t *testing.T) {
	for page, blocks := range find(t, "(?s)```yaml\n(.*?)```") {
		for _, block := range blocks {
			if _, err := config.Parse(page, []byte(block)); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	headings, asAnchor := find(t, `(?m)^#+ (.*)`), strings.NewReplacer(" ", "-", ",", "", "'", "")
	for page, links := range find(t, `\]\(([^):]+)\)`) {
		for _, link := range links {
			path, anchor, _ := strings.Cut(link, "#")
			path = filepath.Join(filepath.Dir(page), cmp.Or(path, filepath.Base(page)))
			if _, err := os.Stat(path); err != nil {
				t.Errorf("%s: %v", page, err)
			}
			isTarget := func(heading string) bool { return asAnchor.Replace(strings.ToLower(heading)) == anchor }
			if anchor != "" && !slices.ContainsFunc(headings[filepath.Base(path)], isTarget) {
				t.Errorf("%s: no heading for %s", page, link)
			}
		}
	}
}

// notRunHere matches the blocks that need the checkout, a cluster, a second terminal or .NET. CI, the
// Spark tests and the script that remakes the Dart fixture run those.
var notRunHere = regexp.MustCompile(`(?m)^(go|git|spark-submit|curl|flutter|DOTNET_\S+) `)

// TestCommandsRun runs the manual's shell blocks in the little world that testdata/setup.sh makes.
func TestCommandsRun(t *testing.T) {
	testenv.Perf(t)
	for _, program := range []string{"bash", "gcc", "dart", "node", "javac", "python3", "duckdb"} {
		testenv.Program(t, program)
	}
	world := t.TempDir()
	testenv.Run(t, "bash", "testdata/setup.sh", world)
	for page, blocks := range find(t, "(?s)```sh\n(.*?)```") {
		// Another page may have recorded something else.
		testenv.Run(t, "cp", filepath.Join(world, "recordings", "perf.data"), world)
		for _, block := range blocks {
			if notRunHere.MatchString(block) {
				continue
			}
			cmd := exec.CommandContext(t.Context(), "bash", "-ec", ". ./stand-ins.sh\n"+strings.NewReplacer("4711", "$(running)", "4712", "$(running)").Replace(block))
			cmd.Dir, cmd.Env = world, append(os.Environ(), "HOME="+world) // for perf's cache
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%s: %v in\n%s\n%s", page, err, block, out)
			}
		}
	}
}
