package config

import (
	"bytes"
	"errors"
	"reflect"
	"strings"

	"github.com/stackmend/stackmend/visitors"
	"go.yaml.in/yaml/v3"
)

// YAML returns the configuration as a commented chain file that loads again.
func (c *Config) YAML() ([]byte, error) {
	root, err := structureNode(reflect.ValueOf(c))
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(root), encoder.Close())
	return text.Bytes(), err
}

func structureNode(v reflect.Value) (*yaml.Node, error) {
	node := &yaml.Node{Kind: yaml.MappingNode}
	for _, f := range fieldsOf(v) {
		key := &yaml.Node{Kind: yaml.ScalarNode, Value: f.key, HeadComment: f.tag.Get("doc")}
		if choices := f.choices(); len(choices) > 0 {
			key.HeadComment += " (" + strings.Join(choices, ", ") + ")"
		}
		value, err := valueNode(f.value)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, key, value)
	}
	return node, nil
}

func valueNode(v reflect.Value) (*yaml.Node, error) {
	if chain, ok := v.Interface().(visitors.Chain); ok {
		return chainNode(chain)
	}
	node := new(yaml.Node)
	err := node.Encode(v.Interface())
	if node.Kind != yaml.ScalarNode {
		node.Style = yaml.FlowStyle
	}
	return node, err
}

func chainNode(chain visitors.Chain) (*yaml.Node, error) {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range chain {
		options, err := structureNode(reflect.ValueOf(item.Visitor))
		if err != nil {
			return nil, err
		}
		node := &yaml.Node{Kind: yaml.ScalarNode, Value: item.Name}
		if len(options.Content) > 0 {
			node = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{node, options}}
		}
		node.HeadComment = item.Doc
		list.Content = append(list.Content, node)
	}
	return list, nil
}
