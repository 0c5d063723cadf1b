package page

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"strings"
)

//go:embed web
var web embed.FS

// policy forbids the page all requests, and every script in its text but the import map.
const policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; " +
	"script-src data: 'sha256-%s'"

// writeHTML fills the gaps of web/page.html, which are marked by comments.
func writeHTML(w io.Writer, writeProfile func(io.Writer) error) error {
	frame, err := htmlFrame()
	if err != nil {
		return err
	}
	head, tail, _ := strings.Cut(frame, "<!--profile-->")
	out := bufio.NewWriterSize(w, 64<<10)
	_, _ = out.WriteString(head) // Flush reports a failure
	encoder := base64.NewEncoder(base64.StdEncoding, out)
	if err := cmp.Or(writeProfile(encoder), encoder.Close()); err != nil {
		return err
	}
	_, _ = out.WriteString(tail)
	return out.Flush()
}

// htmlFrame returns the page but for its profile. The modules need no bundler: an import map gives
// each its name, and its text as a data URL.
func htmlFrame() (string, error) {
	files, err := web.ReadDir("web")
	if err != nil {
		return "", err
	}
	var html, styles string
	modules := map[string]string{}
	for _, file := range files {
		text, err := web.ReadFile("web/" + file.Name())
		if err != nil {
			return "", err
		}
		switch path.Ext(file.Name()) {
		case ".html":
			html = string(text)
		case ".css":
			styles += string(text)
		case ".js":
			modules["#page/"+file.Name()] = "data:text/javascript;base64," + base64.StdEncoding.EncodeToString(text)
		}
	}
	importMap, err := json.Marshal(map[string]any{"imports": modules})
	if err != nil {
		return "", err
	}
	hash := sha256.Sum256(importMap)
	return strings.NewReplacer(
		"<!--policy-->", fmt.Sprintf(policy, base64.StdEncoding.EncodeToString(hash[:])),
		"<!--styles-->", "<style>"+styles+"</style>",
		"<!--modules-->", fmt.Sprintf(`<script type="importmap">%s</script><script type="module" src="%s"></script>`, importMap, starter),
	).Replace(html), nil
}

// starter is a module that imports #page/main.js, which a script's src cannot name directly.
const starter = "data:text/javascript,import '%23page/main.js'"
