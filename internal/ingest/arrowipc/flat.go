package arrowipc

import "encoding/binary"

// table is a flatbuffer table, whose fields are addressed by their number. The zero table stands
// for an absent one. Unlike the flatbuffers library, it checks each offset that it follows.
type table struct {
	data []byte
	// start is where the table lies in data, and offsets are its fields', 16 bits each.
	start   int
	offsets []byte
}

func rootTable(data []byte) table { return tableAt(data, follow(data, 0)) }

// follow returns the place that the 32-bit offset at a place leads to.
func follow(data []byte, place int) int { return place + int(load(cut(data, place, 4), 0, 4)) }

// tableAt reads a table's first word, the distance back to its vtable. That holds its own size, the
// table's size, and the offsets.
func tableAt(data []byte, start int) table {
	vtable := start - int(int32(load(cut(data, start, 4), 0, 4)))
	size := int(load(cut(data, vtable, 2), 0, 2))
	return table{data, start, cut(data, vtable+4, size-4)}
}

func (t table) exists() bool { return t.data != nil }

// place returns where a field lies in the data, or 0 if it is absent.
func (t table) place(field int) int {
	if 2*field+2 > len(t.offsets) {
		return 0
	}
	offset := int(binary.LittleEndian.Uint16(t.offsets[2*field:]))
	if offset == 0 {
		return 0
	}
	return t.start + offset
}

func (t table) scalar(field, width int, absent uint64) uint64 {
	if place := t.place(field); place != 0 {
		return load(cut(t.data, place, width), 0, width)
	}
	return absent
}

func (t table) uint8(field int) int                { return int(t.scalar(field, 1, 0)) }
func (t table) int16(field int, absent uint64) int { return int(int16(t.scalar(field, 2, absent))) }
func (t table) int32(field int, absent uint64) int { return int(int32(t.scalar(field, 4, absent))) }
func (t table) int64(field int) int64              { return int64(t.scalar(field, 8, 0)) }

func (t table) table(field int) table {
	if place := t.place(field); place != 0 {
		return tableAt(t.data, follow(t.data, place))
	}
	return table{}
}

// vector returns the bytes of a string, or of a vector of scalars or structs.
func (t table) vector(field, itemSize int) []byte {
	place := t.place(field)
	if place == 0 {
		return nil
	}
	start := follow(t.data, place)
	length := int(load(cut(t.data, start, 4), 0, 4))
	return cut(t.data, start+4, length*itemSize)
}

// tables calls visit for each table of a vector.
func (t table) tables(field int, visit func(table)) {
	for i := range len(t.vector(field, 4)) / 4 {
		items := follow(t.data, t.place(field)) + 4
		visit(tableAt(t.data, follow(t.data, items+4*i)))
	}
}
