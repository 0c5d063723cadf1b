package page

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExcerpts(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"my app.dart": "\uFEFFone\r\ntwo\r\nthree\r\nfour\r\nfive\r\nsix",
		"binary":      "one\n\x00\n",
		"minified.js": "x" + strings.Repeat("é", 200),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	app := filepath.Join(dir, "my app.dart")
	for _, c := range []struct {
		name, file, sysroot string
		line                int
		want                string
	}{
		{"saved on Windows", app, "", 1, "[1 2 3 4] [one two three four]"},
		{"no line break at the end", app, "", 6, "[3 4 5 6] [three four five six]"},
		{"named by a URL", (&url.URL{Scheme: "file", Path: app}).String(), "", 9, "[6] [six]"},
		{"below the sysroot", "/my app.dart", dir, 9, "[6] [six]"},
		{"a long line", filepath.Join(dir, "minified.js"), "", 1, "[1] [x" + strings.Repeat("é", 119) + "…]"},
		{"no line is known", app, "", 0, ""},
		{"not text", filepath.Join(dir, "binary"), "", 1, ""},
		{"a directory", dir, "", 1, ""},
		{"not there", filepath.Join(dir, "gone"), "", 1, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			tables := frameTables{Files: []string{c.file}}
			tables.Frames.File, tables.Frames.Line = []uint32{0}, []int{c.line}
			got := ""
			for _, e := range excerptsOf(&tables, c.sysroot, 0) {
				got += fmt.Sprint(e.Lines, e.Texts)
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
