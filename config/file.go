package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/visitors"
	"go.yaml.in/yaml/v3"
)

// maxFileBytes is the size of the largest chain file. The YAML library refuses nesting past 10,000.
const maxFileBytes = 1 << 20

// Parse reads the text of a chain file, which errors call name. It may use the built-in visitors
// and the program's own.
func Parse(name string, text []byte, own ...visitors.Definition) (*Config, error) {
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s: a chain file may have at most %d bytes", name, maxFileBytes)
	}
	c, d := Default(), &decoder{file: name, definitions: slices.Concat(own, visitors.Builtin())}
	documents, seen := yaml.NewDecoder(bytes.NewReader(text)), false
	for {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return c, nil
		} else if err != nil {
			return nil, syntaxError(name, text, err)
		}
		root := document.Content[0]
		if isNull(root) {
			continue
		}
		if seen {
			return nil, d.errorf(root, "a second YAML document begins here; a chain file has one")
		}
		seen = true
		if err := d.structure(root, field{key: "a chain file", value: reflect.ValueOf(c)}, "setting"); err != nil {
			return nil, err
		}
	}
}

// syntaxError gives the library's "yaml: line 3: ..." the form of our other errors.
func syntaxError(name string, text []byte, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if bytes.Contains(text, []byte("\n\t")) && !strings.Contains(message, "tab") {
		message += " (YAML is indented with spaces, not tabs)"
	}
	if afterWord, ok := strings.CutPrefix(message, "line "); ok {
		return fmt.Errorf("%s:%s", name, afterWord)
	}
	return fmt.Errorf("%s: %s", name, message)
}

// codec gives viper a file's settings. They come from [Parse] with their types, so that viper
// neither converts them nor lower-cases the keys within.
type codec struct {
	name string
	own  []visitors.Definition
}

func (c codec) Decode(text []byte, settings map[string]any) error {
	parsed, err := Parse(c.name, text, c.own...)
	if err != nil {
		return err
	}
	for _, f := range fieldsOf(reflect.ValueOf(parsed)) {
		settings[f.key] = f.value
	}
	return nil
}

func (codec) Encode(map[string]any) ([]byte, error) { return nil, errors.ErrUnsupported }
