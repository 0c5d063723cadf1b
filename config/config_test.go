package config_test

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stackmend/stackmend/config"
	"golang.org/x/text/encoding/unicode"
)

const everything = `visitors:
  - missing-caller:
      sources: [marker]
  - symbolize
  - select: {from: 1.5s, to-ns: 90, pids: [7], labels: {vmTag: "no"}, functions: ['^a\d']}
  - rename: {from: x, to: "y: z"}
  - collapse-recursion:
labels: {Release: 1.10}
cores: 3
`

var mistakes = []struct{ name, text, want string }{
	{"misspelt visitor", "visitors:\n  - symbolize\n  - code-timstamp", `c.yaml:3: unknown visitor "code-timstamp"; did you mean "code-timestamp"?`},
	{"letters swapped", "visitors:\n  - symbolize\n  - cdoe-timestamp", `c.yaml:3: unknown visitor "cdoe-timestamp"; did you mean "code-timestamp"?`},
	{"misspelt option", "visitors:\n  - symbolize:\n      inline: true", `c.yaml:3: unknown symbolize option "inline"; did you mean "inlines"?`},
	{"misspelt choice", "visitors:\n  - code-timestamp: {action: drop_frame}", `c.yaml:2: unknown action "drop_frame"; did you mean "drop-frame"?`},
	{"key in upper case", "Cores: 2", `c.yaml:1: unknown setting "Cores"; did you mean "cores"?`},
	{"option of a visitor with none", "visitors: [symbolize, collapse-recursion: {x: 1}]", "there are none"},
	{"option not indented", "visitors:\n  - symbolize:\n    inlines: false", `c.yaml:3: "inlines" must be indented further`},
	{"text for a truth value", "visitors: [symbolize: {inlines: maybe}]", `c.yaml:1: inlines must be true or false, with no quotes, not "maybe"`},
	{"quoted truth value", `quiet: "yes"`, "c.yaml:1: quiet must be true or false"},
	{"fraction", "cores: 1.9", "c.yaml:1: cores must be a whole number"},
	{"leading zero", "cores: 010", "no leading zero"},
	{"negative", "cores: -1", "from 0 up"},
	{"duration with no unit", "visitors: [select: {from: 5}]", "must be a duration"},
	{"one value for a list", "outputs: a.pb.gz", "outputs must be a list"},
	{"bad regular expression", "visitors: [symbolize, rename: {from: '('}]", "missing closing )"},
	{"option that is needed", "visitors: [symbolize, rename]", "rename: give from"},
	{"repair after names", "visitors:\n  - symbolize\n  - missing-caller", "c.yaml:3: missing-caller must come before symbolize"},
	{"repair after frames may have gone", "visitors: [code-timestamp, missing-caller]", "missing-caller must come before code-timestamp"},
	{"names not there yet", "visitors:\n  - select: {functions: [f]}\n  - symbolize", "c.yaml:2: select must come after symbolize"},
	{"key twice", "cores: 1\ncores: 2", `c.yaml:2: "cores" was already given on line 1`},
	{"second document", "cores: 1\n---\ncores: 2", "c.yaml:3: a second YAML document"},
	{"tabs", "visitors:\n\t- symbolize", "c.yaml:2: found character that cannot start any token (YAML is indented with spaces"},
	{"a bare list", "- symbolize", "c.yaml:1: a chain file must be keys and values, not a list"},
	{"deep nesting", "labels: " + strings.Repeat("[", 20_000), "exceeded max depth"},
	{"too large", strings.Repeat("#", 1<<20+1), "at most 1048576 bytes"},
	{
		"aliases that multiply",
		"visitors: [&s {select: {pids: [" + strings.Repeat("1,", 5000) + "]}}" + strings.Repeat(", *s", 500) + "]",
		"aliases expand to more than",
	},
}

func TestMistakesAreRefused(t *testing.T) {
	for _, c := range mistakes {
		t.Run(c.name, func(t *testing.T) {
			if _, err := config.Parse("c.yaml", []byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %s", err, c.want)
			}
		})
	}
}

func reprint(t *testing.T, text []byte) []byte {
	t.Helper()
	c, err := config.Parse("c.yaml", text)
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	printed, err := c.YAML()
	if err != nil {
		t.Fatal(err)
	}
	return printed
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := reprint(t, []byte(everything))
	for _, fact := range []string{"sources: [marker]", "placeholder: true", "from: 1.5s", `{Release: "1.10"}`, `{vmTag: "no"}`, `^a\d`} {
		if !bytes.Contains(want, []byte(fact)) {
			t.Errorf("%s is not in:\n%s", fact, want)
		}
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everything)
	for name, text := range map[string]string{
		"printed by us":    string(want),
		"byte-order mark":  "\ufeff" + everything,
		"UTF-16":           utf16,
		"CRLF":             strings.ReplaceAll(everything, "\n", "\r\n"),
		"blank lines":      strings.ReplaceAll(everything, "\n", "\n\n"),
		"no final newline": strings.TrimSpace(everything),
		"document marks":   "---\n" + everything + "---\n",
		"null for absent":  everything + "sysroot: null\noutputs:\n",
	} {
		if got := reprint(t, []byte(text)); !bytes.Equal(got, want) {
			t.Errorf("%s: got\n%s", name, got)
		}
	}
}

func load(t *testing.T, args ...string) (*config.Config, error) {
	t.Helper()
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	config.AddFlags(flags)
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	return config.Load(flags)
}

func TestFlagsBeatVariablesBeatTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "c.yaml")
	if err := os.WriteFile(path, []byte(everything+"sysroot: file\nevent: file\nreport: file\nquiet: true"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("STACKMEND_EVENT", "variable")
	t.Setenv("STACKMEND_REPORT", "variable")
	t.Setenv("STACKMEND_DEBUG_DIRS", "a b,c")
	c, err := load(t, "-c", path, "--report", "flag", "-o", `x,"y".arrow`, "--quiet=false", "--group-by", "pid,tid")
	if err != nil {
		t.Fatal(err)
	}
	if c.Sysroot != "file" || c.Event != "variable" || c.Report != "flag" || c.Cores != 3 || c.Quiet || len(c.Visitors) != 5 ||
		!slices.Equal(c.DebugDirs, []string{"a b", "c"}) || !slices.Equal(c.Outputs, []string{`x,"y".arrow`}) ||
		!slices.Equal(c.GroupBy, []string{"pid", "tid"}) || !maps.Equal(c.Labels, map[string]string{"Release": "1.10"}) {
		t.Errorf("got %+v", c)
	}
}

func TestWrongValuesNameTheirSource(t *testing.T) {
	if _, err := load(t, "--label", "api"); err == nil || err.Error() != `--label: "api" is not key=value` {
		t.Errorf("got %v", err)
	}
	t.Setenv("STACKMEND_CORES", "two")
	if _, err := load(t); err == nil || !strings.HasPrefix(err.Error(), `STACKMEND_CORES: "two" is not`) {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(everything))
	for _, c := range mistakes {
		f.Add([]byte(c.text[:min(len(c.text), 200)]))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, err := config.Parse("c.yaml", text); err == nil {
			reprint(t, reprint(t, text))
		}
	})
}
