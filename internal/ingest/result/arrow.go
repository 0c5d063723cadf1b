package result

import (
	"errors"
	"fmt"
	"slices"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/arrowipc"
)

// Arrow is the Arrow export.
var Arrow = ingest.Format{
	Name: "Arrow export", Extensions: []string{".arrow", ".feather"}, IsResult: true, Recognizes: isArrow, Read: readArrow,
}

// isArrow tells an export from a sample buffer, whose rows have a type.
func isArrow(head []byte) bool {
	if !arrowipc.Recognizes(head) {
		return false
	}
	stream, err := arrowipc.Open(ingest.NewFile(head))
	has := func(name string) bool {
		return slices.ContainsFunc(stream.Columns(), func(f *arrowipc.Field) bool { return string(f.Name) == name })
	}
	return err == nil && !has("type") && (has("stack_id") || has("frames"))
}

func readArrow(file *ingest.File, options ingest.Options) (*ingest.Recording, error) {
	stream, err := arrowipc.Open(file)
	if err != nil {
		return nil, err
	}
	t, damaged := newTableReader(), skipper{keepGoing: options.KeepGoing}
	for batch, err := range stream.Batches() {
		if errors.Is(err, arrowipc.ErrCutOff) {
			// The names are in the dictionaries, which come last.
			return t.finish(fmt.Errorf("%w, and an Arrow export is of no use without its end", err))
		}
		if err == nil {
			err = readBatch(batch, t)
		}
		if err != nil {
			if err := damaged.skip(err); err != nil {
				return t.finish(err)
			}
		}
	}
	t.warnings = damaged.warnings()
	return t.finish(nil)
}

func readBatch(batch *arrowipc.Batch, t *tableReader) error {
	columns, release, err := batch.Load()
	if err == nil {
		defer release()
		err = arrowipc.Guard(func() error { return readRows(columns, batch.Rows, t) })
	}
	if err != nil {
		return fmt.Errorf("offset %#x: %w", batch.Offset, err)
	}
	return nil
}

func readRows(columns *arrowipc.Column, count int, t *tableReader) error {
	scalars := fieldsOf(columns, scalarSet)
	lists := childrenOf(columns, labelSet.list, frameSet.list)
	labels, frames := arrowList{set: labelSet, column: lists[0]}, arrowList{set: frameSet, column: lists[1]}
	if frames.column == nil {
		return errNoFrames
	}
	var r tableRow
	for i := range count {
		var errs [3]error
		var cells []cell
		cells, errs[0] = scalars.row(i)
		copy(r.scalars[:], cells)
		r.labels, errs[1] = labels.appendItems(r.labels[:0], i)
		r.frames, errs[2] = frames.appendItems(r.frames[:0], i)
		if err := errors.Join(errs[:]...); err != nil {
			return err
		}
		if err := t.add(&r); err != nil {
			return err
		}
	}
	return nil
}

// childrenOf returns a struct's fields of the given names, and nil for those that it lacks.
func childrenOf(parent *arrowipc.Column, names ...string) []*arrowipc.Column {
	children := make([]*arrowipc.Column, len(names))
	for _, child := range parent.Children {
		if child == nil {
			continue
		}
		if i := slices.Index(names, string(child.Name)); i >= 0 {
			children[i] = child
		}
	}
	return children
}

// arrowFields reads the rows of a set's columns, of which those that the table lacks are nil.
type arrowFields struct {
	set     columnSet
	columns []*arrowipc.Column
	// last has the cells of the row that was read last, and next is the row after that.
	last []cell
	next int
}

func fieldsOf(parent *arrowipc.Column, set columnSet) arrowFields {
	return arrowFields{set: set, columns: childrenOf(parent, set.names...), last: make([]cell, len(set.names)), next: -1}
}

// row returns the cells of a row, which are valid until the next call.
func (f *arrowFields) row(i int) ([]cell, error) {
	follows := i == f.next
	f.next = i + 1
	for n, column := range f.columns {
		if column == nil || follows && column.Repeats(i) {
			continue
		}
		switch values, at := column.At(i); {
		case values == nil:
			f.last[n] = cell{}
		case n < f.set.texts && values.Kind == arrowipc.String:
			f.last[n] = textCell(values.Bytes(at))
		case n >= f.set.texts && (values.Kind == arrowipc.Signed || values.Kind == arrowipc.Unsigned):
			f.last[n] = cell{number: values.Integer(at), isPresent: true}
		case n >= f.set.texts && values.Kind == arrowipc.Bool:
			f.last[n] = flagCell(values.Bool(at))
		default:
			return nil, errWrongType(f.set, n)
		}
	}
	return f.last, nil
}

func flagCell(isSet bool) cell {
	if isSet {
		return cell{number: 1, isPresent: true}
	}
	return cell{isPresent: true}
}

// arrowList is a list or a map of structs.
type arrowList struct {
	set    columnSet
	column *arrowipc.Column
	// fields are the set's columns in item.
	item   *arrowipc.Column
	fields arrowFields
}

func (l *arrowList) appendItems(dst []cell, i int) (_ []cell, err error) {
	list, at := l.column.At(i)
	if list == nil {
		return dst, nil
	}
	if list.Kind != arrowipc.List && list.Kind != arrowipc.Map {
		return nil, fmt.Errorf("%q does not hold lists", l.set.list)
	}
	start, length := list.Range(at)
	if length > maxCells/len(l.set.names) {
		return nil, errTooDeep
	}
	for n := start; n < start+length && err == nil; n++ {
		item, at := list.Children[0].At(n)
		if item == nil {
			continue
		}
		if item != l.item {
			l.item, l.fields = item, fieldsOf(item, l.set)
		}
		if l.fields.columns[0] == nil {
			return nil, fmt.Errorf("the items of %q have no field %q", l.set.list, l.set.names[0])
		}
		var cells []cell
		cells, err = l.fields.row(at)
		dst = append(dst, cells...)
	}
	return dst, err
}
