package dartprofile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/dartname"
)

// The types here follow runtime/vm/service/service.md in the Dart SDK.

// serviceFunction is a ProfileFunction.
type serviceFunction struct {
	Kind, ResolvedURL string
	Function          reference
}

// reference is a @Function or a NativeFunction or, as an owner, a @Class or a @Library.
type reference struct {
	Type, ID, Name string
	// Kind is the VM's own, which it adds to what the protocol promises.
	Kind     string `json:"_kind"`
	Owner    *reference
	Location struct{ Line int }
}

// serviceSample is a CpuSample.
type serviceSample struct {
	VMTag, UserTag string
	TID            int64
	Timestamp      float64
	Truncated      bool
	// Stack indexes the functions, innermost first.
	Stack []int32
	// ClassID is present in an allocation trace.
	ClassID *int64
}

func (p *profile) addServiceFunction(_ string, f *serviceFunction, mistyped error) error {
	// A damaged function keeps its place, which the samples count on.
	p.addFrame(f.frame())
	if owner := f.Function.Owner; owner != nil && owner.Type == "@Class" {
		p.classNames[owner.ID] = owner.Name
	}
	return mistyped
}

func (f *serviceFunction) frame() frame {
	function := &f.Function
	if function.Owner != nil || f.ResolvedURL != "" {
		name := function.qualifiedName()
		return dartFrame(name, name, f.ResolvedURL, function.Location.Line)
	}
	frame := frameWithoutScript(function.Name)
	if f.Kind == "Native" && frame.kind == dartFunction {
		return nativeFrame(function.Name)
	}
	return frame
}

// qualifiedName joins a function's name to those of the functions and the class around it.
func (r *reference) qualifiedName() string {
	var class string
	var functions []string
	for ; r != nil && r.Type != "@Library"; r = r.Owner {
		switch {
		case r.Type == "@Class":
			class = r.Name
		case r.Kind == "ImplicitClosureFunction" && r.Owner != nil && r.Owner.Name == r.Name:
			// A tear-off is a closure inside its function, and has that function's name.
		default:
			functions = append(functions, r.Name)
		}
	}
	if len(functions) == 0 || functions[0] == "" {
		return ""
	}
	slices.Reverse(functions)
	return dartname.Member(class, functions...)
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
	noted := tags{vm: s.VMTag, user: s.UserTag}
	if s.ClassID != nil {
		noted.allocatedClass = fmt.Sprintf("classes/%d", *s.ClassID)
	}
	p.marksCuts = true
	p.samples = append(p.samples, sample{time: fromMicros(s.Timestamp), tid: s.TID, leaf: leaf, isCut: s.Truncated, tags: p.tagSet(noted)})
	return nil
}
