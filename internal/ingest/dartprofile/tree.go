package dartprofile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/stackmend/stackmend/ingest"
)

// tree is a profile whose samples all have a sound way to a root.
type tree struct {
	*profile
	// ways has one for each node.
	ways []way
}

// way leads from a node to the outermost one.
type way struct {
	// depth counts its frames. It is negative if the way is broken.
	depth int
	// root is the outermost frame.
	root int32
}

var brokenWay = way{depth: -1}

// check refuses a profile with damaged samples or, with keepGoing, leaves those out.
func (p *profile) check(keepGoing bool) (*tree, error) {
	t := &tree{p, p.findWays()}
	isDamaged := func(s sample) bool { return t.damage(s) != nil }
	first := slices.IndexFunc(p.samples, isDamaged)
	if first < 0 {
		return t, nil
	}
	err := fmt.Errorf("sample %d: %w", first+1, t.damage(p.samples[first]))
	if !keepGoing {
		return nil, err
	}
	all := len(p.samples)
	p.samples = slices.DeleteFunc(p.samples, isDamaged)
	p.warnings = append(p.warnings, fmt.Sprintf("%v; left out %d damaged samples", err, all-len(p.samples)))
	return t, nil
}

// findWays visits each node once.
func (p *profile) findWays() []way {
	ways := make([]way, len(p.nodes))
	var pending []int32
	for start := range p.nodes {
		// Climb to a node whose way is known. Those on the climb count as broken meanwhile, so
		// that a cycle, which runs into one of them, is broken.
		pending = pending[:0]
		n := int32(start)
		for n != noNode && ways[n].depth == 0 {
			pending = append(pending, n)
			ways[n] = brokenWay
			n = p.nodes[n].parent
		}
		var outer way
		if n != noNode {
			outer = ways[n]
		}
		for _, n := range slices.Backward(pending) {
			frame := p.nodes[n].frame
			if outer == brokenWay || int(frame) >= len(p.frames) {
				break
			}
			if outer.depth == 0 {
				outer.root = frame
			}
			outer.depth++
			ways[n] = outer
		}
	}
	return ways
}

func (t *tree) way(s sample) way {
	if s.leaf == noNode {
		return way{}
	}
	return t.ways[s.leaf]
}

func (t *tree) damage(s sample) error {
	switch way := t.way(s); {
	case way == brokenWay:
		return errors.New("its stack has a frame that is not in the file, or is its own caller")
	case way.depth > ingest.MaxStackDepth:
		return fmt.Errorf("its stack is deeper than the limit of %d frames", ingest.MaxStackDepth)
	case s.time == impossibleTime:
		return errors.New("impossible time")
	}
	return nil
}
