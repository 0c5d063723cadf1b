package config

import (
	"encoding"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stackmend/stackmend/internal/nearest"
	"github.com/stackmend/stackmend/visitors"
	"go.yaml.in/yaml/v3"
)

// maxValues bounds what aliases may expand to.
const maxValues = 1_000_000

// decoder fills tagged structs from YAML nodes. Unlike the library's own, it converts nothing
// silently, and names the line and the nearest valid name.
type decoder struct {
	file        string
	definitions []visitors.Definition
	values      int
}

func (d *decoder) errorf(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", d.file, n.Line, fmt.Sprintf(format, args...))
}

func (d *decoder) unknown(n *yaml.Node, what string, valid []string) error {
	if len(valid) == 0 {
		return d.errorf(n, "unknown %s %q; there are none", what, n.Value)
	}
	best, isClose := nearest.Name(n.Value, valid)
	if isClose {
		return d.errorf(n, "unknown %s %q; did you mean %q?", what, n.Value, best)
	}
	return d.errorf(n, "unknown %s %q; the nearest is %q, of: %s", what, n.Value, best, strings.Join(valid, ", "))
}

func (d *decoder) mismatch(n *yaml.Node, f field, want string) error {
	got := map[yaml.Kind]string{
		yaml.SequenceNode: "a list", yaml.MappingNode: "keys and values", yaml.ScalarNode: fmt.Sprintf("%q", n.Value),
	}
	return d.errorf(n, "%s must be %s, not %s", f.key, want, got[n.Kind])
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

// pairs calls each for the keys and values of a mapping.
func (d *decoder) pairs(n *yaml.Node, f field, each func(key, value *yaml.Node) error) error {
	if n.Kind != yaml.MappingNode {
		return d.mismatch(n, f, "keys and values")
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := resolved(pair[0])
		if key.Kind != yaml.ScalarNode {
			return d.errorf(key, "a key of %s must be a name", f.key)
		}
		if first, ok := lines[key.Value]; ok {
			return d.errorf(key, "%q was already given on line %d", key.Value, first)
		}
		lines[key.Value] = key.Line
		if err := each(key, resolved(pair[1])); err != nil {
			return err
		}
	}
	return nil
}

// structure fills the struct f.value, whose keys are called what. A null leaves a default as it is.
func (d *decoder) structure(n *yaml.Node, f field, what string) error {
	if isNull(n) {
		return nil
	}
	fields := fieldsOf(f.value)
	var keys []string
	for _, member := range fields {
		keys = append(keys, member.key)
	}
	return d.pairs(n, f, func(key, value *yaml.Node) error {
		i := slices.Index(keys, key.Value)
		switch {
		case i < 0:
			return d.unknown(key, what, keys)
		case isNull(value):
			return nil
		}
		return d.value(value, fields[i])
	})
}

func (d *decoder) value(n *yaml.Node, f field) error {
	d.values++
	if d.values > maxValues {
		return d.errorf(n, "aliases expand to more than %d values", maxValues)
	}
	switch target := f.value.Addr().Interface().(type) {
	case *visitors.Chain:
		return d.chain(n, f, target)
	case encoding.TextUnmarshaler, *time.Duration:
		return d.scalar(n, f)
	}
	switch f.value.Kind() {
	case reflect.Pointer:
		f.value.Set(reflect.New(f.value.Type().Elem()))
		return d.value(n, field{f.key, f.tag, f.value.Elem()})
	case reflect.Struct:
		return d.structure(n, f, "key of "+f.key)
	case reflect.Slice:
		return d.list(n, f)
	case reflect.Map:
		return d.mapping(n, f)
	}
	return d.scalar(n, f)
}

func (d *decoder) list(n *yaml.Node, f field) error {
	if n.Kind != yaml.SequenceNode {
		return d.mismatch(n, f, "a list, such as [a, b]")
	}
	f.value.Set(reflect.MakeSlice(f.value.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		if err := d.value(resolved(item), field{"each of " + f.key, f.tag, f.value.Index(i)}); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) mapping(n *yaml.Node, f field) error {
	f.value.Set(reflect.MakeMap(f.value.Type()))
	return d.pairs(n, f, func(keyNode, valueNode *yaml.Node) error {
		key, value := reflect.New(f.value.Type().Key()).Elem(), reflect.New(f.value.Type().Elem()).Elem()
		if err := d.scalar(keyNode, field{"a key of " + f.key, "", key}); err != nil {
			return err
		}
		if err := d.value(valueNode, field{f.key + "." + keyNode.Value, f.tag, value}); err != nil {
			return err
		}
		f.value.SetMapIndex(key, value)
		return nil
	})
}

// wholeNumber excludes 1.9, which the library would read as 1, and 010, which it would read as 8.
var wholeNumber = regexp.MustCompile(`^[-+]?(0|[1-9][0-9_]*|0x[0-9a-fA-F_]+)$`)

func (d *decoder) scalar(n *yaml.Node, f field) error {
	if n.Kind != yaml.ScalarNode || isNull(n) {
		return d.mismatch(n, f, "a single value")
	}
	if choices := f.choices(); len(choices) > 0 && !slices.Contains(choices, n.Value) {
		return d.unknown(n, strings.TrimPrefix(f.key, "each of "), choices)
	}
	target := f.value.Addr().Interface()
	if text, ok := target.(encoding.TextUnmarshaler); ok {
		if err := text.UnmarshalText([]byte(n.Value)); err != nil {
			return d.errorf(n, "%s: %v", f.key, err)
		}
		return nil
	}
	want, wellFormed := "a "+f.value.Kind().String(), true
	switch _, isDuration := target.(*time.Duration); {
	case f.value.Kind() == reflect.String:
		f.value.SetString(n.Value) // as written, be it 1.10 or no
		return nil
	case isDuration:
		want, n = "a duration, such as 1.5s", &yaml.Node{Kind: n.Kind, Tag: "!!str", Value: n.Value, Line: n.Line}
	case f.value.Kind() == reflect.Bool:
		want, wellFormed = "true or false, with no quotes", n.Style == 0
	case f.value.CanInt():
		want, wellFormed = "a whole number with no leading zero", wholeNumber.MatchString(n.Value)
	case f.value.CanUint():
		want, wellFormed = "a whole number from 0 up, with no leading zero", wholeNumber.MatchString(n.Value)
	}
	if !wellFormed || n.Decode(target) != nil {
		return d.mismatch(n, f, want)
	}
	return nil
}
