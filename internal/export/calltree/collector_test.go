package calltree

import (
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/samples"
	"pgregory.net/rapid"
)

// batchOf makes an input of stacks such as "main a+b", root first, where b is inlined into a.
func batchOf(stacks []string) *samples.Batch {
	b := &samples.Batch{Source: &samples.Source{Events: []samples.Event{{Name: "cpu"}}}, Table: new(samples.Table)}
	addStack := b.Table.StackAdder()
	for i, stack := range stacks {
		var frames []*samples.Frame
		for _, physical := range slices.Backward(strings.Fields(stack)) {
			var frame samples.Frame
			for _, name := range slices.Backward(strings.Split(physical, "+")) {
				frame.Lines = append(frame.Lines, samples.Line{Function: name})
			}
			frames = append(frames, b.Table.Frame(frame))
		}
		b.Append(&samples.Sample{Time: int64(1000 + i), Weight: 1})
		b.Stack, b.Names = append(b.Stack, addStack(frames, false)), append(b.Names, nil)
	}
	return b
}

func textOf(p *Profile, node uint32) (text string) {
	for ; node != Root; node = p.Nodes[node].Parent {
		frame, separator := p.Frames[p.Nodes[node].Frame], " "
		if frame.InlineDepth > 0 {
			separator = "+"
		}
		text = separator + frame.Function + text
	}
	return strings.TrimSpace(text)
}

func TestEachStackIsOnePathOfTheTree(t *testing.T) {
	frames := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "a+b", "a+b+a"}), 1, 5)
	stack := rapid.Map(frames, func(frames []string) string { return strings.Join(frames, " ") })
	rapid.Check(t, func(t *rapid.T) {
		inputs := rapid.SliceOfN(rapid.SliceOf(stack), 1, 3).Draw(t, "inputs")
		c := NewCollector()
		for _, stacks := range inputs {
			if err := c.Encode(batchOf(stacks))(); err != nil {
				t.Fatal(err)
			}
		}
		p := c.Finish()
		rest := p.Samples
		for _, stacks := range inputs {
			for i, want := range stacks {
				if got := textOf(p, rest[i].Node); got != want || rest[i].Time != int64(i) {
					t.Fatalf("sample %d is %q at %d, want %q", i, got, rest[i].Time, want)
				}
			}
			rest = rest[len(stacks):]
		}
		seen := map[Node]bool{}
		for _, node := range p.Nodes[Root+1:] {
			if seen[node] {
				t.Fatalf("node %v is there twice", node)
			}
			seen[node] = true
		}
	})
}
