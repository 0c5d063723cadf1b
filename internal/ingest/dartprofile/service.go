package dartprofile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/ingest"
)

// The types here follow runtime/vm/service/service.md in the Dart SDK.

// serviceFunction is a ProfileFunction.
type serviceFunction struct {
	ResolvedURL string
	Function    reference
}

// reference is a @Function or a NativeFunction or, as an owner, a @Class or a @Library.
type reference struct {
	Type, Name string
	Owner      *reference
	Location   struct{ Line int }
}

// serviceSample is a CpuSample.
type serviceSample struct {
	tags
	TID       int64
	Timestamp float64
	Truncated bool
	// Stack indexes the functions, innermost first.
	Stack []int32
}

func (p *profile) addServiceFunction(_ string, f *serviceFunction, mistyped error) error {
	// A damaged function keeps its place, which the samples count on.
	p.functions = append(p.functions, newFunction(f.Function.qualifiedName(), f.ResolvedURL, f.Function.Location.Line))
	return mistyped
}

// qualifiedName joins a function's name to those of the functions and the class around it.
func (r *reference) qualifiedName() string {
	names := []string{r.Name}
	for owner := r.Owner; owner != nil && owner.Type != "@Library"; owner = owner.Owner {
		// A constructor's name begins with its class's.
		class, _, _ := strings.Cut(names[len(names)-1], ".")
		if owner.Name != "::" && owner.Name != class {
			names = append(names, owner.Name)
		}
	}
	slices.Reverse(names)
	return strings.Join(names, ".")
}

func (p *profile) addServiceSample(_ string, s *serviceSample, mistyped error) error {
	switch {
	case mistyped != nil:
		return mistyped
	case len(s.Stack) > ingest.MaxStackDepth:
		return fmt.Errorf("a stack is deeper than the limit of %d frames", ingest.MaxStackDepth)
	case len(s.Stack) > 0 && slices.Min(s.Stack) < 0:
		return errors.New("a stack has a negative index")
	}
	leaf := int32(noNode)
	for _, function := range slices.Backward(s.Stack) {
		leaf = p.child(leaf, function)
	}
	p.samples = append(p.samples, sample{micros: s.Timestamp, tid: s.TID, leaf: leaf, isCut: s.Truncated, labels: p.labelsOf(s.tags)})
	return nil
}

// child returns the node of a function under a caller's, making it if need be.
func (p *profile) child(parent, function int32) int32 {
	key := node{parent, function}
	index, ok := p.children[key]
	if !ok {
		index = int32(len(p.nodes))
		p.nodes, p.children[key] = append(p.nodes, key), index
	}
	return index
}
