package table

import (
	"slices"

	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/validtext"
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
	// cells appends the field's value in each row, distinct frame or distinct label of a chunk.
	cells func([]cell, *chunk) []cell
}

type kind uint8

const (
	textKind kind = iota
	signedKind
	unsignedKind
	flagKind
)

// cell is a value of any kind. The zero cell is null.
type cell struct {
	text    string
	number  uint64
	present bool
}

func (c cell) isPresent() bool { return c.present }
func (c cell) isNull() bool    { return !c.present }
func (c cell) isSet() bool     { return c.number != 0 }

func textCell(text string) cell { return cell{text: validtext.String(text), present: true} }

// nameCell is null for an empty name.
func nameCell(name string) cell { return cell{text: validtext.String(name), present: name != ""} }

// functionCell takes the name of an entry's function, which is often long and was checked before.
func functionCell(name string) cell { return cell{text: name, present: true} }

func numberCell[T int | int64 | uint64](number T, present bool) cell {
	if !present {
		return cell{}
	}
	return cell{number: uint64(number), present: true}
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
	return []column{
		rowColumn("source", textKind, required, func(r *row) cell { return textCell(r.Source) }),
		rowColumn("host", textKind, optional, func(r *row) cell { return nameCell(r.Host) }),
		rowColumn("process", textKind, optional, func(r *row) cell { return nameCell(r.Process) }),
		rowColumn("thread", textKind, optional, func(r *row) cell { return nameCell(r.Thread) }),
		rowColumn("time_ns", signedKind, required, func(r *row) cell { return numberCell(r.time, true) }),
		rowColumn("wall_ns", signedKind, optional, func(r *row) cell { return numberCell(r.wall, r.hasWall) }),
		rowColumn("event", textKind, required, func(r *row) cell { return textCell(r.Event.Name) }),
		rowColumn("unit", textKind, required, func(r *row) cell { return textCell(r.Event.Unit) }),
		rowColumn("weight", signedKind, required, func(r *row) cell { return numberCell(r.weight, true) }),
		rowColumn("pid", signedKind, optional, func(r *row) cell { return numberCell(r.PID, r.Has&samples.HasPID != 0) }),
		rowColumn("tid", signedKind, optional, func(r *row) cell { return numberCell(r.TID, r.Has&samples.HasTID != 0) }),
		rowColumn("cpu", signedKind, optional, func(r *row) cell { return numberCell(r.CPU, r.Has&samples.HasCPU != 0) }),
		rowColumn("pc", unsignedKind, required, func(r *row) cell { return numberCell(r.pc, true) }),
		rowColumn("sp", unsignedKind, optional, func(r *row) cell { return numberCell(r.sp, r.Has&samples.HasSP != 0) }),
		rowColumn("fp", unsignedKind, optional, func(r *row) cell { return numberCell(r.fp, r.Has&samples.HasFP != 0) }),
		rowColumn("pc_marker", unsignedKind, optional, func(r *row) cell { return numberCell(r.marker, r.Has&samples.HasMarker != 0) }),
		{"labels", labelMap, []field{
			labelField("key", func(l *label) cell { return textCell(l.key) }),
			labelField("value", func(l *label) cell { return textCell(l.value) }),
		}},
		rowColumn("stack_id", signedKind, required, func(r *row) cell { return numberCell(r.stackID, true) }),
		rowColumn("leaf", textKind, required, func(r *row) cell { return functionCell(r.leaf) }),
		rowColumn("truncated", flagKind, required, func(r *row) cell { return flagCell(r.truncated) }),
		{"frames", frameList, []field{
			frameField("function", textKind, required, func(e *entry) cell { return functionCell(e.Function) }),
			frameField("file", textKind, optional, func(e *entry) cell { return nameCell(e.File) }),
			frameField("line", signedKind, optional, func(e *entry) cell { return numberCell(e.Line.Line, e.Line.Line != 0) }),
			frameField("module", textKind, optional, func(e *entry) cell { return nameCell(e.module) }),
			frameField("build_id", textKind, optional, func(e *entry) cell { return nameCell(e.buildID) }),
			frameField("address", unsignedKind, optional, func(e *entry) cell { return numberCell(e.address, e.hasAddress) }),
			frameField("offset", unsignedKind, optional, func(e *entry) cell { return numberCell(e.offset, e.hasOffset) }),
			frameField("inlined", flagKind, required, func(e *entry) cell { return flagCell(e.inlined) }),
			frameField("origin", textKind, required, func(e *entry) cell { return textCell(e.origin.String()) }),
			frameField("tier", textKind, optional, func(e *entry) cell { return nameCell(e.Tier) }),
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
	return append(columns, rowColumn("samples", signedKind, required, func(r *row) cell { return numberCell(r.count, true) }))
}

func rowColumn(name string, k kind, optional bool, value func(*row) cell) column {
	cells := func(dst []cell, c *chunk) []cell { return appendCells(dst, c.rows, value) }
	return column{name, scalar, []field{{name, k, optional, cells}}}
}

func frameField(name string, k kind, optional bool, value func(*entry) cell) field {
	return field{name, k, optional, func(dst []cell, c *chunk) []cell { return appendCells(dst, c.entries, value) }}
}

func labelField(name string, value func(*label) cell) field {
	return field{name, textKind, required, func(dst []cell, c *chunk) []cell { return appendCells(dst, c.labels.Values, value) }}
}

func appendCells[T any](dst []cell, items []T, value func(*T) cell) []cell {
	dst = slices.Grow(dst, len(items))
	for i := range items {
		dst = append(dst, value(&items[i]))
	}
	return dst
}

// dictionaryIndexes numbers the cells that are not null.
func dictionaryIndexes(dictionary *tally.Numbering[cell], cells []cell) []uint32 {
	indexes := make([]uint32, len(cells))
	for i, c := range cells {
		if i > 0 && c == cells[i-1] {
			indexes[i] = indexes[i-1]
		} else if c.present {
			indexes[i], _ = dictionary.Number(c)
		}
	}
	return indexes
}
