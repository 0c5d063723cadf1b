package buffer

import (
	"bytes"
	"errors"

	"github.com/go-faster/jx"
)

var errTrailingText = errors.New("text after the value")

// jsonContainer opens a value whose data is JSON.
type jsonContainer struct{}

func (jsonContainer) appendMembers(members []member, v *value, limit int) ([]member, error) {
	if v.kind == objectKind {
		return appendJSONObject(members, v.data, limit)
	}
	d := jx.DecodeBytes(v.data)
	items, err := d.ArrIter()
	for err == nil && items.Next() {
		if len(members) == limit {
			return members, errTooMany
		}
		members = append(members, member{})
		err = nextJSON(d, &members[len(members)-1].value)
	}
	return members, errors.Join(err, items.Err())
}

func appendJSONObject(members []member, text []byte, limit int) ([]member, error) {
	d := jx.DecodeBytes(text)
	fields, err := d.ObjIter()
	for err == nil && fields.Next() {
		if len(members) == limit {
			return members, errTooMany
		}
		m := member{key: fields.Key()}
		if err = nextJSON(d, &m.value); m.kind != nullKind {
			members = append(members, m)
		}
	}
	if err = errors.Join(err, fields.Err()); err == nil && d.Next() != jx.Invalid {
		err = errTrailingText
	}
	return members, err
}

func nextJSON(d *jx.Decoder, v *value) (err error) {
	switch d.Next() {
	case jx.String:
		v.kind = textKind
		v.data, err = d.StrBytes()
		return err
	case jx.Number:
		v.kind = numeralKind
	case jx.Array:
		v.kind, v.container = listKind, jsonContainer{}
	case jx.Object:
		v.kind, v.container = objectKind, jsonContainer{}
	case jx.Bool:
		v.kind = booleanKind
	}
	v.data, err = d.Raw()
	if bytes.Equal(v.data, []byte("true")) {
		v.bits = 1
	}
	return err
}
