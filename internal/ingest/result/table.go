package result

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// The Arrow and Parquet exports have the same columns, which docs/exports.md describes. A table may
// lack any but frames, as one does that was grouped, is older, or has been through a query.

// The scalar columns that are read. Texts come first.
const (
	sourceColumn = iota
	hostColumn
	processColumn
	threadColumn
	eventColumn
	unitColumn
	timeColumn
	wallColumn
	weightColumn
	samplesColumn
	pidColumn
	tidColumn
	cpuColumn
	spColumn
	fpColumn
	markerColumn
	scalarColumns
)

// columnSet names some columns, of which the first few hold text and the others numbers or flags.
type columnSet struct {
	// list is the column whose items have them as fields, or empty.
	list  string
	names []string
	texts int
}

var (
	scalarSet = columnSet{"", []string{
		"source", "host", "process", "thread", "event", "unit",
		"time_ns", "wall_ns", "weight", "samples", "pid", "tid", "cpu", "sp", "fp", "pc_marker",
	}, timeColumn}
	labelSet = columnSet{"labels", []string{"key", "value"}, 2}
	frameSet = columnSet{"frames", []string{
		"function", "file", "module", "build_id", "origin", "tier", "line", "address", "offset", "inlined", "checked",
	}, lineField}
)

// cell is a value of any kind. The zero cell is null.
type cell struct {
	text []byte
	// number is a hash if the cell holds text.
	number    uint64
	isPresent bool
}

func textCell(text []byte) cell {
	// Any longer text is refused once it is used.
	return cell{text, memo.Hash(text[:min(len(text), ingest.MaxStringBytes+1)]), true}
}

// tableRow is a row as Arrow's and Parquet's readers give it. Labels and frames have a cell for each
// name of their set, item after item.
type tableRow struct {
	scalars        [scalarColumns]cell
	labels, frames []cell
}

// maxCells bounds a row's list. Each inlined function is an item.
var maxCells = 4 * ingest.MaxStackDepth * len(frameSet.names)

var errNoFrames = errors.New(`the table has no column "frames" with a field "function", so it is not one of stackmend's exports`)

func errWrongType(set columnSet, column int) error {
	if column < set.texts {
		return fmt.Errorf("%q does not hold text", set.names[column])
	}
	return fmt.Errorf("%q does not hold integers or flags", set.names[column])
}

// tableReader puts rows into a store.
type tableReader struct {
	*store
	frameTable frameTable
	// stackOf and groupOf find stacks and groups by a hash of their cells.
	stackOf, groupOf map[uint64]uint32
	// origins has one for each group.
	origins []origin
	// itemKeys has the hash of each item of the row at hand.
	itemKeys []uint64

	rowCount int64
}

// origin is the input that a row was made from.
type origin struct{ source, host string }

func newTableReader() *tableReader {
	s := newStore()
	return &tableReader{store: s, frameTable: newFrameTable(s), stackOf: map[uint64]uint32{}, groupOf: map[uint64]uint32{}}
}

func (t *tableReader) add(in *tableRow) error {
	t.rowCount++
	stack, err := t.stack(in.frames)
	if err != nil {
		return fmt.Errorf("row %d: %w", t.rowCount, err)
	}
	group, err := t.group(in)
	if err != nil {
		return fmt.Errorf("row %d: %w", t.rowCount, err)
	}
	number := func(column int) int64 { return int64(in.scalars[column].number) }
	out := row{
		time: number(timeColumn), weight: number(weightColumn), count: number(samplesColumn),
		pid: number(pidColumn), tid: number(tidColumn), cpu: number(cpuColumn),
		sp: in.scalars[spColumn].number, fp: in.scalars[fpColumn].number, marker: in.scalars[markerColumn].number,
		stack: stack, group: group,
	}
	if !in.scalars[weightColumn].isPresent {
		out.weight = cmp.Or(out.count, 1)
	}
	if in.scalars[timeColumn].isPresent {
		t.source.Clock = ""
	}
	t.noteWallOffset(in.scalars[wallColumn].isPresent, number(wallColumn)-out.time)
	return t.addRow(out)
}

// noteWallOffset ties the times to the wall clock if all rows do so alike.
func (t *tableReader) noteWallOffset(isKnown bool, offset int64) {
	switch known := t.source.WallOffset; {
	case t.rowCount == 1 && isKnown:
		t.source.WallOffset = &offset
	case known != nil && (!isKnown || *known != offset):
		t.source.WallOffset = nil
	}
}

// hashOf tells lists of cells apart.
func hashOf(cells []cell) uint64 {
	// Two chains of multiplications run side by side.
	var even, odd uint64
	for i := range cells {
		value := cells[i].number
		if !cells[i].isPresent {
			value = 0x9e3779b97f4a7c15 // as any that no table is likely to hold
		}
		even, odd = odd, memo.Key(even+1, value)
	}
	return memo.Key(even, odd)
}

func (t *tableReader) stack(cells []cell) (uint32, error) {
	t.itemKeys = t.itemKeys[:0]
	for item := range slices.Chunk(cells, frameFields) {
		t.itemKeys = append(t.itemKeys, hashOf(item))
	}
	hash := memo.Hash(memo.Bytes(t.itemKeys))
	if stack, ok := t.stackOf[hash]; ok {
		return stack, nil
	}
	if err := checkTexts(cells); err != nil {
		return 0, err
	}
	frames, err := t.frameTable.numbersOf(cells, t.itemKeys)
	if err != nil {
		return 0, err
	}
	stack, err := t.addStack(frames)
	t.stackOf[hash] = stack
	return stack, err
}

// checkTexts bounds the text of a list, whose items may all repeat one long entry of a dictionary.
func checkTexts(cells []cell) error {
	size := 0
	for i := range cells {
		size += len(cells[i].text)
	}
	if size > ingest.MaxLineBytes {
		return fmt.Errorf("it has more text than the limit of %d bytes", ingest.MaxLineBytes)
	}
	return nil
}

func (t *tableReader) group(in *tableRow) (uint32, error) {
	var has samples.Field
	for i, field := range [...]samples.Field{samples.HasPID, samples.HasTID, samples.HasCPU, samples.HasSP, samples.HasFP, samples.HasMarker} {
		if in.scalars[pidColumn+i].isPresent {
			has |= field
		}
	}
	texts := in.scalars[:scalarSet.texts]
	hash := memo.Key(memo.Key(hashOf(texts), hashOf(in.labels)), uint64(has))
	if group, ok := t.groupOf[hash]; ok {
		return group, nil
	}
	if err := cmp.Or(checkTexts(texts), checkTexts(in.labels)); err != nil {
		return 0, err
	}
	text := func(column int) string { return string(texts[column].text) }
	pairs := map[string]string{}
	for pair := range slices.Chunk(in.labels, 2) {
		key, value := string(pair[0].text), string(pair[1].text)
		pairs[key] = value
		if err := checkLabel(key, value, len(pairs)); err != nil {
			return 0, err
		}
	}
	event, err := t.event(cmp.Or(text(eventColumn), "samples"), cmp.Or(text(unitColumn), "count"))
	names := t.internNames(samples.Names{Process: text(processColumn), Thread: text(threadColumn)})
	t.groupOf[hash] = t.addGroup(group{event: event, has: has, labels: samples.NewLabels(pairs), names: names})
	t.origins = append(t.origins, origin{text(sourceColumn), text(hostColumn)})
	return t.groupOf[hash], err
}

func (t *tableReader) event(name, unit string) (int, error) {
	for i, e := range t.source.Events {
		if e.Name == name && e.Unit == unit {
			return i, nil
		} else if e.Name == name {
			return t.event(name+"/"+unit, unit)
		}
	}
	if len(t.source.Events) == maxEvents {
		return 0, fmt.Errorf("more events than the limit of %d", maxEvents)
	}
	t.source.Events = append(t.source.Events, samples.Event{Name: name, Unit: unit})
	return len(t.source.Events) - 1, nil
}

// finish keeps what tells the inputs of a table apart. The table is one input now, so where it had
// several, they and their hosts become labels.
func (t *tableReader) finish(err error) (*ingest.Recording, error) {
	var sourcesDiffer, hostsDiffer bool
	for _, o := range t.origins {
		sourcesDiffer = sourcesDiffer || o.source != t.origins[0].source
		hostsDiffer = hostsDiffer || o.host != t.origins[0].host
	}
	for i, o := range t.origins {
		pairs := map[string]string{}
		if sourcesDiffer {
			pairs["source"] = o.source
		}
		if !hostsDiffer {
			t.source.Host = o.host
		} else if o.host != "" {
			pairs["host"] = o.host
		}
		t.groups[i].labels = samples.NewLabels(pairs).With(t.groups[i].labels)
	}
	return t.recording(err)
}
