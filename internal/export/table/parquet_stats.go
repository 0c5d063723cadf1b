package table

import (
	"cmp"
	"encoding/binary"

	"github.com/apache/arrow/go/v15/parquet/metadata"
)

// maxBoundBytes is the longest text that goes into the footer as a minimum or maximum.
const maxBoundBytes = 4096

// statistics describe some values of a field, so that a reader can tell whether it needs them.
type statistics struct {
	// count includes the nulls, and an empty list counts as one of those.
	count, nulls int64
	// least and most are null if all values are.
	least, most cell
}

// compare orders values as Parquet does for their type.
func (k kind) compare(a, b cell) int {
	switch k {
	case textKind:
		return cmp.Compare(a.text, b.text)
	case signedKind:
		return cmp.Compare(int64(a.number), int64(b.number))
	}
	return cmp.Compare(a.number, b.number)
}

func (s *statistics) include(value cell, k kind) {
	if !value.present {
		return
	}
	if !s.least.present || k.compare(value, s.least) < 0 {
		s.least = value
	}
	if !s.most.present || k.compare(value, s.most) > 0 {
		s.most = value
	}
}

// includeNumbers is for many numbers, none of which is null.
func (s *statistics) includeNumbers(numbers []uint64, k kind) {
	if len(numbers) == 0 {
		return
	}
	// With the sign bit flipped, signed numbers are in the order of unsigned ones.
	flip := uint64(bit(k == signedKind)) << 63
	least, most := numbers[0]^flip, numbers[0]^flip
	for _, n := range numbers {
		least, most = min(least, n^flip), max(most, n^flip)
	}
	s.include(numberCell(least^flip, true), k)
	s.include(numberCell(most^flip, true), k)
}

func (s *statistics) add(other statistics, k kind) {
	s.count += other.count
	s.nulls += other.nulls
	s.include(other.least, k)
	s.include(other.most, k)
}

func (s *statistics) encoded(k kind) metadata.EncodedStatistics {
	encode := func(value cell) []byte {
		switch k {
		case textKind:
			return append([]byte{}, value.text...)
		case flagKind:
			return []byte{byte(value.number)}
		}
		return binary.LittleEndian.AppendUint64(nil, value.number)
	}
	encoded := metadata.EncodedStatistics{HasNullCount: true, NullCount: s.nulls, Signed: k == signedKind || k == flagKind}
	if s.least.present && max(len(s.least.text), len(s.most.text)) <= maxBoundBytes {
		encoded.SetMin(encode(s.least)).SetMax(encode(s.most))
	}
	return encoded
}
