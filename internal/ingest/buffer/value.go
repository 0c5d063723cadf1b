package buffer

import (
	"bytes"
	"errors"
	"math"
	"strconv"
)

// value is what a field holds in either form. Its data is borrowed from the input.
type value struct {
	kind kind
	// bits is an integer, a boolean, what tells the container where the value is, or the offset of
	// a binary that the file holds as it is.
	bits uint64
	// data is a text, binary or numeral. Two lists of one field with equal, non-empty data have
	// equal items.
	data      []byte
	container container
}

type kind uint8

const (
	nullKind kind = iota
	booleanKind
	unsignedKind
	signedKind
	// numeralKind is a number in JSON's notation.
	numeralKind
	textKind
	binaryKind
	listKind
	// wordsKind is a list whose data is its items, as little-endian 64-bit integers.
	wordsKind
	objectKind
	// otherKind is a type that no field has.
	otherKind
)

// member is a field of an object or, without a key, an item of a list.
type member struct {
	key []byte
	value
}

// container opens a form's lists and objects.
type container interface {
	// appendMembers fails with errTooMany for a value with more than limit.
	appendMembers(members []member, v *value, limit int) ([]member, error)
	// identify returns a hash that two values of one field and block share only if they are equal.
	identify(v *value) uint64
}

// identity lets a list or an object that recurs be read only once. Any other value gets a hash that
// no list or object has.
func (v *value) identity() uint64 {
	if v.kind != listKind && v.kind != wordsKind && v.kind != objectKind {
		return 1
	}
	return v.container.identify(v)
}

// These errors complete a sentence that begins with a field's name. None quotes the value, which
// in a damaged record may be stack bytes.
var (
	errTooMany    = errors.New("has too many items")
	errNotInteger = errors.New(`must be a whole number of at most 64 bits, or a string such as "0x1f"`)
	errInexact    = errors.New("is a floating-point number too large to be exact; write it as an integer or a string")
	errNegative   = errors.New("must not be negative")
	errOutOfRange = errors.New("is out of range")
)

// integer returns a whole number, in two's complement if it is negative.
func (v *value) integer() (bits uint64, negative bool, err error) {
	switch v.kind {
	case unsignedKind:
		return v.bits, false, nil
	case signedKind:
		return v.bits, int64(v.bits) < 0, nil
	case numeralKind:
		return parseNumber(string(v.data))
	case textKind:
		return parseText(v.data)
	}
	return 0, false, errNotInteger
}

func parseText(text []byte) (bits uint64, negative bool, err error) {
	if len(text) > 2 && text[0] == '"' { // DuckDB keeps the quotes in a column of strings and numbers
		text = bytes.Trim(text, `"`)
	}
	if len(text) > 2 && text[0] == '0' && text[1]|0x20 == 'x' {
		if bits, ok := parseHex(text[2:]); ok {
			return bits, false, nil
		}
	} else if len(text) == 1 || len(text) > 1 && text[0] != '0' { // leading zeros suggest hex
		return parseDecimal(string(text))
	}
	return 0, false, errNotInteger
}

func parseDecimal(digits string) (bits uint64, negative bool, err error) {
	if bits, err := strconv.ParseUint(digits, 10, 64); err == nil {
		return bits, false, nil
	}
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return uint64(n), n < 0, nil
	}
	return 0, false, errNotInteger
}

// parseNumber also reads a whole number that is written as 5.0 or 1e6.
func parseNumber(numeral string) (bits uint64, negative bool, err error) {
	if bits, negative, err := parseDecimal(numeral); err == nil {
		return bits, negative, nil
	}
	f, err := strconv.ParseFloat(numeral, 64)
	switch {
	case err != nil || f != math.Trunc(f) || math.Abs(f) >= 1<<64:
		return 0, false, errNotInteger
	case math.Abs(f) >= 1<<53:
		return 0, false, errInexact
	}
	return uint64(int64(f)), f < 0, nil
}

// parseHex is several times as fast as strconv, and a buffer is mostly addresses.
func parseHex(digits []byte) (n uint64, ok bool) {
	for len(digits) > 16 && digits[0] == '0' {
		digits = digits[1:]
	}
	valid := byte(isHex)
	for _, c := range digits {
		valid &= hexDigits[c]
		n = n<<4 | uint64(hexDigits[c]&0xf)
	}
	return n, valid != 0 && len(digits) <= 16
}

const isHex = 0x10

// hexDigits holds each digit's value plus isHex.
var hexDigits = [256]byte{
	'0': 0x10, 0x11, 0x12, 0x13, 0x14, 0x15, 0x16, 0x17, 0x18, 0x19,
	'A': 0x1a, 0x1b, 0x1c, 0x1d, 0x1e, 0x1f,
	'a': 0x1a, 0x1b, 0x1c, 0x1d, 0x1e, 0x1f,
}
