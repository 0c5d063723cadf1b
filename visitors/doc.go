// Package visitors holds the visitor contract and the built-in visitors.
//
// A visitor is a struct of options with a Steps method. This one hides a function:
//
//	type hide struct {
//		Function string `yaml:"function" doc:"the function to hide"`
//	}
//
//	func (h *hide) Steps(*visitors.Input) []visitors.Step {
//		isHidden := func(f *samples.Frame) bool { return f.Function() == h.Function }
//		return []visitors.Step{{Stack: func(s *visitors.Stack) {
//			s.Frames = slices.DeleteFunc(s.Frames, isHidden)
//		}}}
//	}
//
// A [Definition] gives it a name, for config.Parse or cli.Main:
//
//	visitors.Definition{
//		Name:  "hide",
//		New:   func() visitors.Visitor { return new(hide) },
//		Needs: []string{"symbolize"}, // frames have no names before that visitor
//	}
//
// A chain file can then add it to the default chain:
//
//	visitors:
//	  - default
//	  - hide: {function: dispatch}
//
// Most visitors need only a stack step, as here. It runs once for each distinct stack, however many
// samples have it, so it must not count by itself: [Journal] counts samples. A step that needs a
// sample's time, thread, weight or labels is a sample step. See [Step].
//
// Frames are innermost first. A step may edit them freely; [Stack.Rename] and [Stack.Insert] do the
// usual edits. Placeholders, whose origin is [samples.Gap], show where a stack is not right, and
// should stay. Steps run on many goroutines at once. Package visitortest runs a visitor on stacks that
// are written as text.
package visitors
