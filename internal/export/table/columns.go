package table

import (
	"slices"

	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/samples"
)

// column is a top-level column of the Arrow and Parquet exports.
type column struct {
	name  string
	shape shape
	// fields are the members of a list's items, a map's key and value, or a scalar itself.
	fields []field
}

type shape uint8

const (
	scalar shape = iota
	frameList
	labelMap
)

type field struct {
	name     string
	kind     kind
	optional bool
	// A field is either one of each row's own numbers, or comes from one of the segment's tables.
	number number
	from   source
	// cell returns the field's value at a place of that table.
	cell func(s *segment, place int) cell
}

type kind uint8

const (
	textKind kind = iota
	signedKind
	unsignedKind
	flagKind
)

// source says where a field's values are.
type source uint8

const (
	fromRows source = iota
	fromGroups
	fromLeaves
	fromLabels
	fromEntries
)

func (s *segment) length(of source) int {
	return [...]int{
		fromGroups: len(s.groups.Values), fromLeaves: len(s.leaves.Values), fromLabels: len(s.labels.Values), fromEntries: len(s.entries),
	}[of]
}

// cell is a value of any kind. The zero cell is null.
type cell struct {
	text    string
	number  uint64
	present bool
}

func textCell(text string) cell { return cell{text: text, present: true} }

// nameCell is null for an empty name.
func nameCell(name string) cell { return cell{text: name, present: name != ""} }

func numberCell(number uint64, present bool) cell {
	if !present {
		return cell{}
	}
	return cell{number: number, present: true}
}

func flagCell(set bool) cell { return cell{number: uint64(bit(set)), present: true} }

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}

const required, optional = false, true

// sampleColumns are the columns of an export with a row per sample.
func sampleColumns() []column {
	type group = tally.Group
	leaf := field{name: "leaf", from: fromLeaves, cell: func(s *segment, i int) cell { return textCell(s.leaves.Values[i]) }}
	return []column{
		groupColumn("source", required, func(g *group) cell { return textCell(g.Source) }),
		groupColumn("host", optional, func(g *group) cell { return nameCell(g.Host) }),
		groupColumn("process", optional, func(g *group) cell { return nameCell(g.Process) }),
		groupColumn("thread", optional, func(g *group) cell { return nameCell(g.Thread) }),
		numberColumn("time_ns", signedKind, required, timeNumber),
		numberColumn("wall_ns", signedKind, optional, wallNumber),
		groupColumn("event", required, func(g *group) cell { return textCell(g.Event.Name) }),
		groupColumn("unit", required, func(g *group) cell { return textCell(g.Event.Unit) }),
		numberColumn("weight", signedKind, required, weightNumber),
		numberColumn("pid", signedKind, optional, pidNumber),
		numberColumn("tid", signedKind, optional, tidNumber),
		numberColumn("cpu", signedKind, optional, cpuNumber),
		numberColumn("pc", unsignedKind, optional, pcNumber),
		numberColumn("sp", unsignedKind, optional, spNumber),
		numberColumn("fp", unsignedKind, optional, fpNumber),
		numberColumn("pc_marker", unsignedKind, optional, markerNumber),
		{"labels", labelMap, []field{
			{name: "key", from: fromLabels, cell: func(s *segment, i int) cell { return textCell(s.labels.Values[i].key) }},
			{name: "value", from: fromLabels, cell: func(s *segment, i int) cell { return textCell(s.labels.Values[i].value) }},
		}},
		numberColumn("stack_id", signedKind, required, stackIDNumber),
		{"leaf", scalar, []field{leaf}},
		numberColumn("truncated", flagKind, required, truncatedNumber),
		{"frames", frameList, []field{
			frameField("function", textKind, required, func(e *entry) cell { return textCell(e.function) }),
			frameField("file", textKind, optional, func(e *entry) cell { return nameCell(e.file) }),
			frameField("line", signedKind, optional, func(e *entry) cell { return numberCell(uint64(e.line), e.line != 0) }),
			frameField("module", textKind, optional, func(e *entry) cell { return nameCell(e.module) }),
			frameField("build_id", textKind, optional, func(e *entry) cell { return nameCell(e.buildID) }),
			frameField("address", unsignedKind, optional, func(e *entry) cell { return numberCell(e.address, e.hasAddress) }),
			frameField("offset", unsignedKind, optional, func(e *entry) cell { return numberCell(e.offset, e.hasOffset) }),
			frameField("inlined", flagKind, required, func(e *entry) cell { return flagCell(e.inlined) }),
			frameField("origin", textKind, required, func(e *entry) cell { return textCell(e.origin.String()) }),
			frameField("tier", textKind, optional, func(e *entry) cell { return nameCell(e.tier) }),
			frameField("checked", flagKind, required, func(e *entry) cell { return flagCell(e.checked) }),
		}},
	}
}

// groupColumns are the columns of an export with a row per stack and group.
func groupColumns(g tally.Grouping) []column {
	kept := map[string]bool{
		"source": g.Source, "host": g.Host, "process": g.Process, "thread": g.Thread, "labels": g.AllLabels || g.LabelKeys != nil,
		"pid": g.IDs&samples.HasPID != 0, "tid": g.IDs&samples.HasTID != 0, "cpu": g.IDs&samples.HasCPU != 0,
		"event": true, "unit": true, "weight": true, "stack_id": true, "leaf": true, "truncated": true, "frames": true,
	}
	columns := slices.DeleteFunc(sampleColumns(), func(c column) bool { return !kept[c.name] })
	return append(columns, numberColumn("samples", signedKind, required, countNumber))
}

func numberColumn(name string, k kind, optional bool, n number) column {
	return column{name, scalar, []field{{name: name, kind: k, optional: optional, number: n}}}
}

func groupColumn(name string, optional bool, value func(*tally.Group) cell) column {
	at := func(s *segment, i int) cell { return value(&s.groups.Values[i]) }
	return column{name, scalar, []field{{name: name, optional: optional, from: fromGroups, cell: at}}}
}

func frameField(name string, k kind, optional bool, value func(*entry) cell) field {
	at := func(s *segment, i int) cell { return value(&s.entries[i]) }
	return field{name: name, kind: k, optional: optional, from: fromEntries, cell: at}
}
