package buffer

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/stackmend/stackmend/internal/nearest"
)

// table describes a kind of record, which is a T in Go.
type table[T any] struct {
	name string
	// defaults holds the values of absent fields.
	defaults T
	fields   []field[T]
	names    []string
	// required has bit i set if fields[i] is.
	required uint64
}

// field ties a name to a part of T.
type field[T any] struct {
	name   string
	column arrow.DataType
	read   func(*decoder, *T, *value) error
	write  func(sink, *T)
	// absent reports whether the writer leaves the field out. It is nil for a required field.
	absent func(record, defaults *T) bool
}

func newTable[T any](name string, defaults T, fields ...field[T]) *table[T] {
	t := &table[T]{name: name, defaults: defaults, fields: fields}
	for i, f := range fields {
		t.names = append(t.names, f.name)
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

// read sets record from an object's members, none of which is null.
func (t *table[T]) read(d *decoder, record *T, members []member) error {
	*record = t.defaults
	var seen uint64
	i, hasType, hasUnknown := -1, false, false
	for m := range members {
		member := &members[m]
		if string(member.key) == typeField {
			if hasType {
				return fmt.Errorf("%q is given twice", typeField)
			}
			hasType = true
			continue
		}
		if i = t.find(member.key, i+1); i < 0 {
			hasUnknown = true
			continue
		}
		if seen>>i&1 != 0 {
			return fmt.Errorf("%q is given twice", t.names[i])
		}
		seen |= 1 << i
		if err := t.fields[i].read(d, record, &member.value); err != nil {
			return fmt.Errorf("%q %w", t.names[i], err)
		}
	}
	if hasUnknown {
		if err := t.checkSpelling(d, members, seen); err != nil {
			return err
		}
	}
	for i := 0; t.required&^seen != 0; i++ {
		if (t.required&^seen)>>i&1 != 0 {
			return fmt.Errorf("%q is missing", t.names[i])
		}
	}
	return nil
}

// find returns the index of a field, or -1. Keys mostly come in the table's order, so the search
// begins where the last one ended.
func (t *table[T]) find(key []byte, from int) int {
	for i := from; i < len(t.names); i++ {
		if t.names[i] == string(key) {
			return i
		}
	}
	for i := range from {
		if t.names[i] == string(key) {
			return i
		}
	}
	return -1
}

// checkSpelling refuses a key that is nearly the name of a field which the record lacks.
func (t *table[T]) checkSpelling(d *decoder, members []member, seen uint64) error {
	meant := d.meant[t.name]
	if meant == nil {
		meant = map[string]int{typeField: -1}
		d.meant[t.name] = meant
	}
	for m := range members {
		key := members[m].key
		i, ok := meant[string(key)]
		if !ok {
			i = -1
			if name, close := nearest.Name(string(key), t.names); close {
				i = t.find([]byte(name), 0)
			}
			meant[string(key)] = i
		}
		if i >= 0 && seen>>i&1 == 0 {
			return fmt.Errorf("unknown field %.40q; did you mean %q?", key, t.names[i])
		}
	}
	return nil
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
