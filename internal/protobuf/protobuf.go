// Package protobuf reads and writes the fields of protocol buffers that have no generated code.
package protobuf

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// AppendNumber appends a varint field. It leaves out a zero, which is what an absent field stands for.
func AppendNumber(message []byte, field protowire.Number, value uint64) []byte {
	if value == 0 {
		return message
	}
	return protowire.AppendVarint(protowire.AppendTag(message, field, protowire.VarintType), value)
}

// AppendBytes appends a message or a packed list as a field.
func AppendBytes(message []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, field, protowire.BytesType), value)
}

// Field is a field of a message.
type Field struct {
	Number protowire.Number
	// Value has no length in front, so that one varint reads like a packed list of them.
	Whole, Value []byte
}

// Fields yields a message's fields, and sets damage if they end early.
func Fields(message []byte, damage *error) iter.Seq[Field] {
	return func(yield func(Field) bool) {
		for len(message) > 0 {
			number, kind, tagSize := protowire.ConsumeTag(message)
			f, size := Field{Number: number}, tagSize
			if tagSize >= 0 && kind == protowire.BytesType {
				f.Value, size = protowire.ConsumeBytes(message[tagSize:])
			} else if tagSize >= 0 {
				size = protowire.ConsumeFieldValue(number, kind, message[tagSize:])
				f.Value = message[tagSize:][:max(size, 0)]
			}
			if size < 0 {
				*damage = protowire.ParseError(size)
				return
			}
			size += tagSize
			f.Whole = message[:size]
			if message = message[size:]; !yield(f) {
				return
			}
		}
	}
}

// Varint returns the field's first number, or 0.
func (f Field) Varint() uint64 {
	n, _ := protowire.ConsumeVarint(f.Value)
	return n
}

// AppendVarints appends the field's numbers, and sets damage if they end early.
func (f Field) AppendVarints(dst []uint64, damage *error) []uint64 {
	for value := f.Value; len(value) > 0; {
		n, size := protowire.ConsumeVarint(value)
		if size < 0 {
			*damage = protowire.ParseError(size)
			break
		}
		dst, value = append(dst, n), value[size:]
	}
	return dst
}
