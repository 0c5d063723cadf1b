package arrowipc

import (
	"errors"
	"runtime"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/stackmend/stackmend/internal/mapped"
)

var errDamaged = errors.New("the Arrow data is damaged")

// failure is the panic of an accessor that has no error to return.
type failure struct{ error }

// Guard calls use, which may read columns, and returns an error if it finds them damaged.
func Guard(use func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		case runtime.Error:
			err = errDamaged
		default:
			panic(cause)
		}
	}()
	if fault := mapped.Guard(func() { err = use() }); fault != nil {
		return fault
	}
	return err
}

// table is a flatbuffer table, whose fields are addressed by their number. The zero table stands
// for an absent one.
type table struct{ flatbuffers.Table }

func rootTable(data []byte) table {
	return table{flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}}
}

func slot(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

func (t table) offset(field int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(slot(field)))
}

func (t table) exists() bool                      { return t.Bytes != nil }
func (t table) uint8(field int) int               { return int(t.GetUint8Slot(slot(field), 0)) }
func (t table) int16(field int, absent int16) int { return int(t.GetInt16Slot(slot(field), absent)) }
func (t table) int32(field int, absent int32) int { return int(t.GetInt32Slot(slot(field), absent)) }
func (t table) int64(field int) int64             { return t.GetInt64Slot(slot(field), 0) }

func (t table) table(field int) table {
	if o := t.offset(field); o != 0 {
		return t.at(t.Pos + o)
	}
	return table{}
}

func (t table) at(reference flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(reference)}}
}

// vector returns the bytes of a string, or of a vector of scalars or structs.
func (t table) vector(field, itemSize int) []byte {
	o := t.offset(field)
	if o == 0 {
		return nil
	}
	return cut(t.Bytes, int(t.Vector(o)), t.VectorLen(o)*itemSize)
}

// tables calls visit for each table of a vector.
func (t table) tables(field int, visit func(table)) {
	for i := 0; i < len(t.vector(field, 4)); i += 4 {
		visit(t.at(t.Vector(t.offset(field)) + flatbuffers.UOffsetT(i)))
	}
}

// cut returns a part of data, beyond which not even a slice expression can reach.
func cut(data []byte, start, length int) []byte {
	return data[start:len(data):len(data)][:length:length]
}
