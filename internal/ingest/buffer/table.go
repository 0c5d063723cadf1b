package buffer

import (
	"fmt"
	"math/bits"

	"github.com/apache/arrow/go/v15/arrow"
)

// table describes a kind of record, which is a T in Go.
type table[T any] struct {
	name string
	// defaults holds the values of absent fields.
	defaults T
	fields   []field[T]
	// required has bit i set if fields[i] is.
	required uint64
}

// field ties a name to a part of T.
type field[T any] struct {
	name   string
	column arrow.DataType
	// since is the version that brought the field.
	since int64
	// read overwrites the field's own part of a record, and no other.
	read  func(*decoder, *T, *value) error
	write func(sink, *T)
	// absent reports whether the writer leaves the field out. It is nil for a required field.
	absent func(record, defaults *T) bool
}

func newTable[T any](name string, defaults T, fields ...field[T]) *table[T] {
	t := &table[T]{name: name, defaults: defaults, fields: fields}
	for i, f := range fields {
		if f.absent == nil {
			t.required |= 1 << i
		}
	}
	return t
}

func required[T, V any](name string, c codec[V], at func(*T) *V) field[T] {
	return field[T]{
		name:   name,
		column: c.column,
		read: func(d *decoder, record *T, v *value) (err error) {
			*at(record), err = c.read(d, v)
			return err
		},
		write: func(s sink, record *T) { c.write(s, *at(record)) },
	}
}

func optional[T, V any](name string, c codec[V], at func(*T) *V) field[T] {
	f := required(name, c, at)
	f.absent = func(record, defaults *T) bool { return c.same(*at(record), *at(defaults)) }
	return f
}

// sinceVersion2 marks an optional field that version 1 does not have.
func sinceVersion2[T any](f field[T]) field[T] {
	f.since = 2
	return f
}

// read sets record from an object's members, none of which is null.
func (t *table[T]) read(d *decoder, record *T, members []member) error {
	*record = t.defaults
	var seen uint64
	next, hasType, hasUnknown := 0, false, false
	for m := range members {
		member := &members[m]
		if string(member.key) == typeField {
			if hasType {
				return fmt.Errorf("%q is given twice", typeField)
			}
			hasType = true
			continue
		}
		i := t.find(member.key, next)
		if i < 0 || !d.hasVersion(t.fields[i].since) {
			hasUnknown = true
			continue
		}
		f := &t.fields[i]
		if seen>>i&1 != 0 {
			return fmt.Errorf("%q is given twice", f.name)
		}
		seen |= 1 << i
		next = i + 1
		if err := f.read(d, record, &member.value); err != nil {
			return fmt.Errorf("%q %w", f.name, err)
		}
	}
	if hasUnknown {
		if err := t.checkUnknown(d, members, seen); err != nil {
			return err
		}
	}
	if missing := t.required &^ seen; missing != 0 {
		return fmt.Errorf("%q is missing", t.fields[bits.TrailingZeros64(missing)].name)
	}
	return nil
}

// find returns the index of a field, or -1. Keys mostly come in the table's order, so the search
// begins where the last one ended.
func (t *table[T]) find(key []byte, from int) int {
	for i := from; i < len(t.fields); i++ {
		if t.fields[i].name == string(key) {
			return i
		}
	}
	for i := range from {
		if t.fields[i].name == string(key) {
			return i
		}
	}
	return -1
}

// versionOf returns the first version that has all the fields of a record.
func (t *table[T]) versionOf(record *T) int64 {
	version := int64(1)
	for i := range t.fields {
		if f := &t.fields[i]; f.since > version && !f.absent(record, &t.defaults) {
			version = f.since
		}
	}
	return version
}

// write adds the record's fields to the object that s has begun.
func (t *table[T]) write(s sink, record *T) {
	for i := range t.fields {
		if f := &t.fields[i]; f.absent == nil || !f.absent(record, &t.defaults) {
			f.write(s.member(f.name), record)
		}
	}
}

func (t *table[T]) columns() []arrow.Field {
	columns := make([]arrow.Field, len(t.fields))
	for i, f := range t.fields {
		columns[i] = arrow.Field{Name: f.name, Type: f.column, Nullable: true}
	}
	return columns
}
