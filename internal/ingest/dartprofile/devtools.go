package dartprofile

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
	Frame    string  `json:"sf"`
	Args     tags
}

func (p *profile) addDevToolsFrame(id string, f *devToolsFrame, mistyped error) error {
	if index, parent := p.nodeOf(id), p.nodeOf(f.Parent); index != noNode && mistyped == nil {
		p.nodes[index] = node{parent, int32(len(p.functions))}
		p.functions = append(p.functions, newFunction(f.Name, f.ResolvedURL, f.SourceLine))
	}
	return mistyped
}

func (p *profile) addDevToolsEvent(_ string, e *devToolsEvent, mistyped error) error {
	if e.Frame == "" {
		return nil
	}
	if mistyped == nil {
		p.pid = e.PID
		p.samples = append(p.samples, sample{micros: e.Micros, tid: e.TID, leaf: p.nodeOf(e.Frame), labels: p.labelsOf(e.Args)})
	}
	return mistyped
}

// nodeOf returns the node of a frame, which may be defined later, or never.
func (p *profile) nodeOf(id string) int32 {
	if id == "" || id == devToolsRoot {
		return noNode
	}
	index, ok := p.nodeByID[id]
	if !ok {
		index = int32(len(p.nodes))
		p.nodes, p.nodeByID[id] = append(p.nodes, node{noNode, undefined}), index
	}
	return index
}
