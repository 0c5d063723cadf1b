package export

import (
	"errors"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

var errDamagedProfile = errors.New("parsing profile: not a pprof profile, or a damaged one")

// appendNumber leaves out a zero, which is what an absent field stands for.
func appendNumber(message []byte, field protowire.Number, value uint64) []byte {
	if value == 0 {
		return message
	}
	return protowire.AppendVarint(protowire.AppendTag(message, field, protowire.VarintType), value)
}

func appendField(message []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, field, protowire.BytesType), value)
}

// protoField is a field of a message. Its value has no length in front, so that one varint reads
// like a packed list of them.
type protoField struct {
	number       protowire.Number
	whole, value []byte
}

// fieldsOf yields a message's fields, and sets damage if they end early.
func fieldsOf(message []byte, damage *error) iter.Seq[protoField] {
	return func(yield func(protoField) bool) {
		for len(message) > 0 {
			number, kind, size := protowire.ConsumeField(message)
			if size < 0 {
				*damage = errDamagedProfile
				return
			}
			_, _, tagSize := protowire.ConsumeTag(message)
			f := protoField{number, message[:size], message[tagSize:size]}
			if kind == protowire.BytesType {
				f.value, _ = protowire.ConsumeBytes(f.value)
			}
			if message = message[size:]; !yield(f) {
				return
			}
		}
	}
}

// appendVarints appends the numbers of a field's value, and sets damage if they end early.
func appendVarints(dst []uint64, value []byte, damage *error) []uint64 {
	for len(value) > 0 {
		n, size := protowire.ConsumeVarint(value)
		if size < 0 {
			*damage = errDamagedProfile
			break
		}
		dst, value = append(dst, n), value[size:]
	}
	return dst
}
