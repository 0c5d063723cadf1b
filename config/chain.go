package config

import (
	"reflect"
	"slices"

	"github.com/stackmend/stackmend/visitors"
	"go.yaml.in/yaml/v3"
)

// defaultChain stands in a list of visitors for those of [visitors.Default].
const defaultChain = "default"

func (d *decoder) chain(n *yaml.Node, f field, chain *visitors.Chain) error {
	const maxVisitors = 1000
	if n.Kind != yaml.SequenceNode {
		return d.mismatch(n, f, "a list, with a dash before each visitor")
	}
	if len(n.Content) > maxVisitors {
		return d.errorf(n, "a chain may have at most %d visitors", maxVisitors)
	}
	*chain = visitors.Chain{}
	var places []*yaml.Node
	for _, node := range n.Content {
		items := visitors.Default()
		if resolved(node).Value != defaultChain {
			item, err := d.item(resolved(node))
			if err != nil {
				return err
			}
			items = visitors.Chain{item}
		}
		*chain = append(*chain, items...)
		places = append(places, slices.Repeat([]*yaml.Node{node}, len(items))...)
	}
	for i, place := range places {
		if err := chain.Check(i); err != nil {
			return d.errorf(place, "%v", err)
		}
	}
	return nil
}

// item reads a visitor's name, or its name with options.
func (d *decoder) item(n *yaml.Node) (visitors.Item, error) {
	name, options := n, (*yaml.Node)(nil)
	if n.Kind == yaml.MappingNode && len(n.Content) > 2 {
		return visitors.Item{}, d.errorf(n.Content[2], "%q must be indented further to be an option of %s, or have a dash to be a visitor",
			n.Content[2].Value, n.Content[0].Value)
	} else if n.Kind == yaml.MappingNode && len(n.Content) == 2 {
		name, options = resolved(n.Content[0]), resolved(n.Content[1])
	}
	if name.Kind != yaml.ScalarNode {
		return visitors.Item{}, d.mismatch(name, field{key: "a visitor"}, "a name, or a name with options")
	}

	var names []string
	for _, definition := range d.definitions {
		names = append(names, definition.Name)
	}
	i := slices.Index(names, name.Value)
	if name.Value == defaultChain {
		return visitors.Item{}, d.errorf(name, "default takes no options; to change one, list the visitors that `stackmend config` prints")
	}
	if i < 0 {
		return visitors.Item{}, d.unknown(name, "visitor", append(names, defaultChain))
	}
	item := visitors.Item{Definition: d.definitions[i], Visitor: d.definitions[i].New()}
	if options == nil {
		return item, nil
	}
	return item, d.structure(options, field{key: "the options of " + item.Name, value: reflect.ValueOf(item.Visitor)}, item.Name+" option")
}
