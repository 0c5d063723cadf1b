package dartprofile

import (
	"strings"

	"github.com/stackmend/stackmend/internal/dartname"
)

// The types here follow cpu_profile_model.dart in DevTools, which writes Chrome's trace format.

// devToolsRoot is the id of the frame above all others, which is left out of the export.
const devToolsRoot = "cpuProfileRoot"

// devToolsFrame is a node of the call tree.
type devToolsFrame struct {
	Name, Parent, ResolvedURL string
	SourceLine                int
}

// devToolsEvent is a sample, if it has a stack frame.
type devToolsEvent struct {
	PID, TID int64
	Micros   float64 `json:"ts"`
	// Frame is the isolate's id and a number: "isolates/4711-23".
	Frame string `json:"sf"`
	Args  struct{ VMTag, UserTag string }
}

func (p *profile) addDevToolsFrame(id string, f *devToolsFrame, mistyped error) error {
	index := p.nodeOf(id)
	if index != noNode && mistyped == nil {
		parent := p.nodeOf(f.Parent)
		p.nodes[index] = node{parent, p.addFrame(f.frame())}
	}
	return mistyped
}

func (f *devToolsFrame) frame() frame {
	// The view of code objects puts the tier in front.
	name := strings.TrimPrefix(strings.TrimPrefix(f.Name, "[Optimized] "), "[Unoptimized] ")
	if other := frameWithoutScript(name); f.ResolvedURL == "" && (other.kind != dartFunction || other.line.Function == "") {
		return other
	}
	return dartFrame(dartname.DevTools(name), f.Name, f.ResolvedURL, f.SourceLine)
}

func (p *profile) addDevToolsEvent(_ string, e *devToolsEvent, mistyped error) error {
	if e.Frame == "" {
		return nil
	}
	if mistyped != nil {
		return mistyped
	}
	noted := tags{vm: e.Args.VMTag, user: e.Args.UserTag}
	if dash := strings.LastIndexByte(e.Frame, '-'); dash > 0 {
		noted.isolate = e.Frame[:dash]
	}
	p.samples = append(p.samples, sample{time: fromMicros(e.Micros), pid: e.PID, tid: e.TID, leaf: p.nodeOf(e.Frame), tags: p.tagSet(noted)})
	return nil
}

// nodeOf returns the node of a frame, which may be defined later, or never.
func (p *profile) nodeOf(id string) int32 {
	if id == "" || id == devToolsRoot {
		return noNode
	}
	index, ok := p.nodeByID[id]
	if !ok {
		index = int32(len(p.nodes))
		p.nodes = append(p.nodes, node{noNode, undefined})
		p.nodeByID[id] = index
	}
	return index
}

// markHiddenCallers ends the stacks whose outer frames a filter in DevTools has hidden. The outermost
// frame that is left still names its caller, which the export lacks.
func (p *profile) markHiddenCallers() {
	mark := int32(undefined)
	for _, n := range p.nodes {
		if len(p.nodeByID) == 0 || n.parent == noNode || p.nodes[n.parent].frame != undefined {
			continue
		}
		if mark == undefined {
			mark = p.addFrame(frame{kind: cutMark})
			p.warnings = append(p.warnings, "a filter in DevTools hid frames from this export; for whole stacks, turn the filters off and export again")
		}
		p.nodes[n.parent].frame = mark
	}
}
