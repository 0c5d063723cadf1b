package calltree

import (
	"slices"

	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/memo"
)

// Root is the node above the outermost frames of all stacks. Its own fields mean nothing.
const Root = 0

// Node is the end of one path from the root. It comes after its parent.
type Node struct{ Parent, Frame uint32 }

// treeBuilder adds stacks to a tree.
type treeBuilder struct {
	table *frameTable
	nodes []Node
	// branches finds the nodes that do not come right after their parents. Most do, as the rest of
	// a stack is new once one of its nodes is.
	branches memo.Index
}

// buildTree returns the tree of all stacks, and the node of each.
func buildTree(stacks *tally.Stacks, table *frameTable) (nodes []Node, leaves []uint32) {
	t := treeBuilder{table: table, nodes: []Node{Root: {}}}
	leaves = make([]uint32, stacks.Len())
	var stack, previous []uint32
	// path[i] is the node that the previous stack had reached after i physical frames.
	path := []uint32{Root}
	for number := range leaves {
		stack = stacks.AppendFrames(stack[:0], uint32(number))
		shared := memo.SharedTail(stack, previous)
		path = path[:shared+1]
		node := path[shared]
		for _, physical := range slices.Backward(stack[:len(stack)-shared]) {
			for _, frame := range table.physical[physical] {
				node = t.child(node, frame)
			}
			path = append(path, node)
		}
		leaves[number] = node
		stack, previous = previous, stack
	}
	return t.nodes, leaves
}

// child returns the node of a frame below a parent, and adds it if need be.
func (t *treeBuilder) child(parent, frame uint32) uint32 {
	if parent != Root {
		frame = t.table.under(t.nodes[parent].Frame, frame)
	}
	wanted := Node{parent, frame}
	add := func() uint32 {
		t.nodes = memo.Append(t.nodes, wanted)
		return uint32(len(t.nodes) - 1)
	}
	switch next := parent + 1; {
	case int(next) == len(t.nodes):
		return add()
	case t.nodes[next] == wanted:
		return next
	}
	return t.branches.Intern(uint64(parent)<<32|uint64(frame), add)
}
