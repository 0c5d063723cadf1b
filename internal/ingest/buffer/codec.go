package buffer

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/validtext"
)

// codec is a type of field: how a Go value of type V is read and written in both forms.
type codec[V any] struct {
	// column is the type that the writer gives the field in Arrow.
	column arrow.DataType
	read   func(*decoder, *value) (V, error)
	write  func(sink, V)
	// same reports whether a value is the default, and need not be written.
	same func(v, byDefault V) bool
}

func equal[V comparable](a, b V) bool { return a == b }
func isEmpty[V any](v, _ []V) bool    { return len(v) == 0 }

// integer is a number that fits V.
func integer[V int | int32 | int64 | uint32 | uint64]() codec[V] {
	c := codec[V]{arrow.PrimitiveTypes.Int64, readInteger[V], func(s sink, n V) { s.signed(int64(n)) }, equal[V]}
	if ^V(0) > 0 {
		c.column, c.write = arrow.PrimitiveTypes.Uint64, func(s sink, n V) { s.unsigned(uint64(n)) }
	}
	return c
}

func readInteger[V int | int32 | int64 | uint32 | uint64](_ *decoder, v *value) (V, error) {
	bits, negative, err := v.integer()
	switch n := V(bits); {
	case err != nil:
		return 0, err
	case negative && n >= 0 && ^V(0) > 0:
		return 0, errNegative
	case uint64(n) != bits || n < 0 != negative:
		return 0, errOutOfRange
	default:
		return n, nil
	}
}

// count is an int64 that is not negative.
func count() codec[int64] {
	c := integer[int64]()
	c.read = readCount
	return c
}

func readCount(d *decoder, v *value) (int64, error) {
	n, err := readInteger[int64](d, v)
	if n < 0 {
		return 0, errNegative
	}
	return n, err
}

// address is any 64 bits. JSON gets them in hex, which no reader rounds to a double.
func address() codec[uint64] {
	return codec[uint64]{arrow.PrimitiveTypes.Uint64, readAddress, sink.address, equal[uint64]}
}

func readAddress(_ *decoder, v *value) (uint64, error) {
	bits, negative, err := v.integer()
	if negative && v.kind != signedKind { // an int64 column holds the upper addresses as negative
		return 0, errNegative
	}
	return bits, err
}

func boolean() codec[bool] {
	return codec[bool]{arrow.FixedWidthTypes.Boolean, readBoolean, sink.boolean, equal[bool]}
}

func readBoolean(_ *decoder, v *value) (bool, error) {
	if v.kind == booleanKind {
		return v.bits != 0, nil
	}
	bits, _, err := v.integer()
	if err != nil || bits > 1 {
		return false, errors.New("must be true or false")
	}
	return bits == 1, nil
}

func text() codec[string] {
	return codec[string]{arrow.BinaryTypes.String, readString, writeText, equal[string]}
}

func writeText(s sink, text string) { s.text(validtext.String(text)) }

// rawText is a string's own bytes, which are written only if they are not UTF-8.
func rawText() codec[string] {
	read := func(d *decoder, v *value) (string, error) {
		data, err := appendBinary(nil, d, v)
		return string(data), err
	}
	write := func(s sink, text string) { s.binary([]byte(text)) }
	return codec[string]{arrow.BinaryTypes.Binary, read, write, func(text, _ string) bool { return utf8.ValidString(text) }}
}

func readString(d *decoder, v *value) (string, error) {
	data, err := readText(d, v)
	if err != nil {
		return "", err
	}
	s, ok := d.strings[string(data)]
	if !ok {
		s = string(data)
		d.strings[s] = s
	}
	return s, nil
}

// readText also takes a number or a boolean, as a label's value may be.
func readText(d *decoder, v *value) ([]byte, error) {
	switch v.kind {
	case textKind, binaryKind, numeralKind:
		if len(v.data) > ingest.MaxStringBytes {
			return nil, fmt.Errorf("is longer than the limit of %d bytes", ingest.MaxStringBytes)
		}
		return v.data, d.spend(len(v.data))
	case unsignedKind:
		d.digits = strconv.AppendUint(d.digits[:0], v.bits, 10)
	case signedKind:
		d.digits = strconv.AppendInt(d.digits[:0], int64(v.bits), 10)
	case booleanKind:
		d.digits = strconv.AppendBool(d.digits[:0], v.bits != 0)
	default:
		return nil, errors.New("must be a string")
	}
	return d.digits, nil
}

// buildID is lower-case hex in Go.
func buildID() codec[string] {
	c := text()
	c.read = func(d *decoder, v *value) (string, error) {
		id, err := readString(d, v)
		if strings.Trim(id, "0123456789abcdefABCDEF") == "" {
			return strings.ToLower(id), err
		}
		if v.kind == binaryKind {
			return hex.EncodeToString(v.data), nil
		}
		return "", errors.New("must be hex digits")
	}
	return c
}

// oneOf is an enumeration whose values count from 0.
func oneOf[V ~uint8 | ~uint32](names ...string) codec[V] {
	read := func(d *decoder, v *value) (V, error) {
		name, _ := readText(d, v)
		i := slices.IndexFunc(names, func(valid string) bool { return strings.EqualFold(valid, string(name)) })
		if i < 0 {
			return 0, fmt.Errorf("must be one of %s", strings.TrimPrefix(strings.Join(names, ", "), ", "))
		}
		return V(i), nil
	}
	return codec[V]{arrow.BinaryTypes.String, read, func(s sink, v V) { s.text(names[v]) }, equal[V]}
}

// binaryData is base64 wherever it is a string.
func binaryData() codec[[]byte] {
	read := func(d *decoder, v *value) ([]byte, error) { return appendBinary(nil, d, v) }
	return codec[[]byte]{arrow.BinaryTypes.Binary, read, sink.binary, isEmpty[byte]}
}

// sharedData is binaryData that one record after another repeats, and that they then share.
func sharedData() codec[[]byte] {
	c := binaryData()
	c.read = func(d *decoder, v *value) (data []byte, err error) {
		d.scratch, err = appendBinary(d.scratch[:0], d, v)
		if !bytes.Equal(d.scratch, d.lastShared) {
			d.lastShared = append([]byte(nil), d.scratch...)
		}
		return d.lastShared, err
	}
	return c
}

func appendBinary(dst []byte, d *decoder, v *value) ([]byte, error) {
	if err := d.spend(len(v.data)); err != nil {
		return dst, err
	}
	if v.kind == binaryKind {
		return append(dst, v.data...), nil
	}
	decoded, err := base64.RawStdEncoding.AppendDecode(dst, bytes.TrimRight(v.data, "=\r\n"))
	if err != nil || v.kind != textKind {
		return dst, errors.New("must be a string of base64")
	}
	return decoded, nil
}

// maybe is a value whose absence differs from every value.
type maybe[V comparable] struct {
	value V
	given bool
}

func some[V comparable](value V) maybe[V] { return maybe[V]{value, true} }

func maybeOf[V comparable](c codec[V]) codec[maybe[V]] {
	read := func(d *decoder, v *value) (maybe[V], error) {
		value, err := c.read(d, v)
		return some(value), err
	}
	return codec[maybe[V]]{c.column, read, func(s sink, m maybe[V]) { c.write(s, m.value) }, equal[maybe[V]]}
}

// maxItems is the longest line table or symbol table.
const maxItems = 1 << 21

// listOf is a list of objects, which are not themselves nested.
func listOf[V any](t *table[V]) codec[[]V] {
	read := func(d *decoder, v *value) ([]V, error) {
		items, err := d.open(&d.items, v, listKind, maxItems)
		if err != nil || len(items) == 0 {
			return nil, err
		}
		list := make([]V, len(items))
		for i := range items {
			members, err := d.open(&d.members, &items[i].value, objectKind, maxMembers)
			if err == nil {
				err = t.read(d, &list[i], members)
			}
			if err != nil {
				return nil, fmt.Errorf("item %d: %w", i+1, err)
			}
		}
		return list, nil
	}
	write := func(s sink, list []V) { writeList(s, t, list) }
	return codec[[]V]{arrow.ListOf(arrow.StructOf(t.columns()...)), read, write, isEmpty[V]}
}

func writeList[V any](s sink, t *table[V], list []V) {
	items := s.beginList()
	for i := range list {
		items.beginObject()
		t.write(items, &list[i])
		items.endObject()
	}
	s.endList()
}
