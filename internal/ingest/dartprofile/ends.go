package dartprofile

import "cmp"

// messageHandler is where the VM enters Dart code to deliver an event, and so the root of most stacks.
const messageHandler = "_RawReceivePort._handleMessage"

// markCuts finds the stacks that stop short, which only the service's JSON says, and only in part.
//
// The VM walks a stack up to the function that C++ called, and that can be any. The walk also ends
// at a depth limit, but the limit counts pcs, and a stack of functions has inlined ones added and
// hidden ones left out. So the other stacks have to show where the VM enters: at the outermost
// functions of the shallow ones. Any other end is a cut if the stack is deep, or if elsewhere its
// function has a caller.
//
// Where the VM cannot walk at all, as in its own code, it keeps the pc alone.
func (t *tree) markCuts() {
	deep, deepest := cmp.Or(t.depthLimit, defaultDepthLimit), 0
	if len(t.log.Mappings) == 0 {
		deep /= 2
	}
	for _, s := range t.samples {
		deepest = max(deepest, t.way(s).depth)
	}
	shallow := min(deep, deepest/2+1)

	hasCaller, isEntry, beginsWalk := map[frame]bool{}, map[frame]bool{}, map[frame]bool{}
	for i, n := range t.nodes {
		if t.ways[i].depth > 1 {
			hasCaller[t.frames[n.frame]] = true
		}
	}
	for _, s := range t.samples {
		if way := t.way(s); way.depth > 1 && !s.isCut {
			root := t.frames[way.root]
			beginsWalk[root] = true
			isEntry[root] = isEntry[root] || way.depth < shallow
		}
	}
	for i, s := range t.samples {
		way := t.way(s)
		if way.depth == 0 {
			continue
		}
		switch root := t.frames[way.root]; {
		case root.line.Function == messageHandler || isEntry[root]:
		case way.depth == 1:
			t.samples[i].isCut = s.isCut || root.kind == nativeCode || !beginsWalk[root] || hasCaller[root]
		case !t.marksCuts:
			t.samples[i].isCut = way.depth >= deep || hasCaller[root]
		}
	}
}
