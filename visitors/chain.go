package visitors

import (
	"fmt"
	"slices"
)

// Item is a visitor in a chain.
type Item struct {
	Definition
	Visitor Visitor
}

// Chain is a list of visitors, in the order in which they run.
type Chain []Item

// repairs is the default chain.
var repairs = []Definition{
	unwindDefinition,
	missingCallerDefinition,
	symbolizeDefinition,
	rootTruncationDefinition,
	codeTimestampDefinition,
}

// Builtin returns the definitions of all built-in visitors.
func Builtin() []Definition {
	return append(slices.Clone(repairs),
		selectDefinition,
		dropFramesDefinition,
		renameDefinition,
		collapseRecursionDefinition,
		labelFramesDefinition,
	)
}

// Default returns the chain that runs when none is configured: unwind, missing-caller, symbolize,
// root-truncation and code-timestamp. `stackmend config` prints their options.
func Default() Chain {
	var chain Chain
	for _, d := range repairs {
		chain = append(chain, Item{d, d.New()})
	}
	return chain
}

// Has reports whether the chain has a visitor of the given name.
func (c Chain) Has(name string) bool {
	return slices.ContainsFunc(c, func(item Item) bool { return item.Name == name })
}

// Check reports whether item i has valid options and can work where it stands.
func (c Chain) Check(i int) error {
	item := c[i]
	if v, ok := item.Visitor.(interface{ Validate() error }); ok {
		if err := v.Validate(); err != nil {
			return fmt.Errorf("%s: %w", item.Name, err)
		}
	}
	needs := item.Needs
	if v, ok := item.Visitor.(interface{ Needs() []string }); ok {
		needs = v.Needs()
	}
	for _, name := range needs {
		if !c[:i].Has(name) {
			return fmt.Errorf("%s must come after %s", item.Name, name)
		}
	}
	for _, name := range item.Before {
		if c.Has(name) && !c[i+1:].Has(name) {
			return fmt.Errorf("%s must come before %s", item.Name, name)
		}
	}
	return nil
}
