package page

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"io"

	"github.com/stackmend/stackmend/internal/export/calltree"
)

// encode writes what web/profile.js reads, once it is gzipped. It has these parts, in which all numbers
// are varints:
//
//	the length of the tables, and the tables as JSON
//	for each node but the root, in preorder: the steps up from the node before it to its parent
//	for each of those nodes: its frame
//	for each sample: its node, less that of the sample before
//	for each sample: its group
//	for each sample: its time, less that of the sample before
//	for each sample: its weight
//
// Like values stand together, as they compress better so.
func encode(w io.Writer, t *tables, p *calltree.Profile) error {
	text, err := json.Marshal(t)
	if err != nil {
		return err
	}
	out := varintWriter{bufio.NewWriterSize(w, 64<<10)}
	out.unsigned(uint32(len(text)))
	_, _ = out.Write(text)

	nodes, renumbered := inPreorder(p.Nodes)
	for node := 1; node < len(nodes); node++ {
		var steps uint32
		for above := uint32(node - 1); above != nodes[node].Parent; above = nodes[above].Parent {
			steps++
		}
		out.unsigned(steps)
	}
	for _, node := range nodes[1:] {
		out.unsigned(node.Frame)
	}

	out.differences(p.Samples, func(s calltree.Sample) int64 { return int64(renumbered[s.Node]) })
	for _, s := range p.Samples {
		out.unsigned(s.Group)
	}
	out.differences(p.Samples, func(s calltree.Sample) int64 { return s.Time })
	for _, s := range p.Samples {
		out.signed(s.Weight)
	}
	return out.Flush()
}

// inPreorder returns the tree with each node right before its descendants, and the nodes' new numbers.
func inPreorder(nodes []calltree.Node) (sorted []calltree.Node, renumbered []uint32) {
	descendants := make([]uint32, len(nodes))
	for node := len(nodes) - 1; node > calltree.Root; node-- {
		descendants[nodes[node].Parent] += 1 + descendants[node]
	}
	sorted, renumbered = make([]calltree.Node, len(nodes)), make([]uint32, len(nodes))
	// placed counts, for each node, the descendants that have been given their room.
	placed := make([]uint32, len(nodes))
	for node := 1; node < len(nodes); node++ {
		parent := nodes[node].Parent
		renumbered[node] = renumbered[parent] + 1 + placed[parent]
		placed[parent] += 1 + descendants[node]
		sorted[renumbered[node]] = calltree.Node{Parent: renumbered[parent], Frame: nodes[node].Frame}
	}
	return sorted, renumbered
}

// varintWriter leaves a failure for Flush to report.
type varintWriter struct{ *bufio.Writer }

func (w varintWriter) unsigned(n uint32) {
	_, _ = w.Write(binary.AppendUvarint(w.AvailableBuffer(), uint64(n)))
}

func (w varintWriter) signed(n int64) { _, _ = w.Write(binary.AppendVarint(w.AvailableBuffer(), n)) }

func (w varintWriter) differences(all []calltree.Sample, valueOf func(calltree.Sample) int64) {
	var previous int64
	for _, s := range all {
		value := valueOf(s)
		w.signed(value - previous)
		previous = value
	}
}
