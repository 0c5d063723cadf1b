package buffer

import (
	"errors"
	"hash/maphash"
	"slices"

	"github.com/stackmend/stackmend/internal/ingest/arrowipc"
	"github.com/stackmend/stackmend/internal/memo"
)

// appendCells appends the values of a row that are not null.
func appendCells(members []member, columns []*arrowipc.Column, row int) []member {
	members = slices.Grow(members, len(columns))
	for _, column := range columns {
		if holder, i := column.At(row); holder != nil {
			members = members[:len(members)+1]
			m := &members[len(members)-1]
			m.key = column.Name
			m.setCell(holder, i)
		}
	}
	return members
}

// setCell takes what [arrowipc.Column.At] returned.
func (v *value) setCell(c *arrowipc.Column, i int) {
	v.kind, v.bits, v.data = nullKind, 0, nil
	if c == nil {
		return
	}
	switch c.Kind {
	case arrowipc.Unsigned:
		v.kind, v.bits = unsignedKind, c.Integer(i)
	case arrowipc.Signed:
		v.kind, v.bits = signedKind, c.Integer(i)
	case arrowipc.Time:
		v.kind, v.bits = signedKind, uint64(c.Nanoseconds(i))
	case arrowipc.Float, arrowipc.Decimal:
		v.kind, v.data = numeralKind, c.Numeral(i)
	case arrowipc.Bool:
		v.kind = booleanKind
		if c.Bool(i) {
			v.bits = 1
		}
	case arrowipc.String:
		v.kind, v.data = textKind, c.Bytes(i)
	case arrowipc.Binary:
		v.kind, v.bits, v.data = binaryKind, uint64(c.Offset(i)), c.Bytes(i)
	case arrowipc.List:
		v.kind, v.bits, v.data, v.container = listKind, uint64(i), c.Content(i), arrowContainer{c}
		if c.HoldsWords() {
			v.kind = wordsKind
		}
	case arrowipc.Map, arrowipc.Struct:
		v.kind, v.bits, v.container = objectKind, uint64(i), arrowContainer{c}
	default:
		v.kind = otherKind
	}
}

// arrowContainer opens a value whose bits are its row in a column.
type arrowContainer struct{ *arrowipc.Column }

// identify goes by content where that is at hand, or else by the place in a dictionary.
func (c arrowContainer) identify(v *value) uint64 {
	if len(v.data) > 0 {
		return memo.Hash(v.data) + uint64(v.kind)
	}
	return memo.Key(maphash.Comparable(itemSeed, c.Column), v.bits)
}

func (c arrowContainer) appendMembers(members []member, v *value, limit int) ([]member, error) {
	if c.Kind == arrowipc.Struct {
		return appendCells(members, c.Children, int(v.bits)), nil
	}
	start, length := c.Range(int(v.bits))
	if length > limit {
		return members, errTooMany
	}
	for i := start; i < start+length; i++ {
		var m member
		item, row := c.Children[0].At(i)
		if c.Kind == arrowipc.Map {
			if item == nil {
				return members, errors.New("must have pairs of a key and a value")
			}
			var key value
			key.setCell(item.Children[0].At(row))
			if key.kind != textKind && key.kind != binaryKind {
				return members, errors.New("must have strings as its keys")
			}
			m.key = key.data
			item, row = item.Children[1].At(row)
			if item == nil {
				continue
			}
		}
		m.setCell(item, row)
		members = append(members, m)
	}
	return members, nil
}
