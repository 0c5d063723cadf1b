package buffer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"

	"github.com/go-faster/jx"
	"github.com/stackmend/stackmend/internal/memo"
)

var errTrailingText = errors.New("text after the value")

// syntaxError stands in for the parser's own error, which quotes the text.
type syntaxError struct {
	offset      int
	endsTooSoon bool
}

func (syntaxError) Error() string { return "is not valid JSON" }

// jsonContainer opens a value whose data is JSON.
type jsonContainer struct{}

func (jsonContainer) appendMembers(members []member, v *value, limit int) ([]member, error) {
	return appendJSONMembers(members, v.data, v.kind, limit)
}

func (jsonContainer) identify(v *value) uint64 { return memo.Hash(v.data) }

// appendJSONMembers splits a list or an object, and leaves out an object's nulls.
//
// A full parser would check each byte of a list that mostly turns out to be one seen before, and
// double the time. So plain strings, plain integers and flat lists are only delimited here, a list
// is checked when it is opened, and the parser gets the rest.
func appendJSONMembers(members []member, text []byte, of kind, limit int) ([]member, error) {
	opening, closing := byte('['), byte(']')
	if of == objectKind {
		opening, closing = '{', '}'
	}
	s := jsonScanner{text: text}
	s.expect(opening)
	for more := !s.accept(closing); more && s.err == nil; {
		if len(members) == limit {
			return members, errTooMany
		}
		members = append(members, member{})
		m := &members[len(members)-1]
		if of == objectKind {
			m.key = s.string()
			s.expect(':')
		}
		s.value(&m.value)
		if of == objectKind && m.kind == nullKind {
			members = members[:len(members)-1]
		}
		more = s.accept(',')
		if !more {
			s.expect(closing)
		}
	}
	s.peek()
	if s.err == nil && s.at < len(text) {
		return members, errTrailingText
	}
	return members, s.err
}

// jsonScanner keeps its first error.
type jsonScanner struct {
	text []byte
	at   int
	err  error
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *jsonScanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c > ' ' || c != ' ' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *jsonScanner) accept(c byte) bool {
	found := s.peek() == c
	if found {
		s.at++
	}
	return found
}

func (s *jsonScanner) expect(c byte) {
	if !s.accept(c) {
		s.fail(nil)
	}
}

func (s *jsonScanner) fail(cause error) {
	if s.err == nil {
		s.err = syntaxError{s.at, s.at == len(s.text) || errors.Is(cause, io.ErrUnexpectedEOF)}
	}
}

// parsed returns the text of the next value, whatever it is.
func (s *jsonScanner) parsed() []byte {
	raw, err := jx.DecodeBytes(s.text[s.at:]).Raw()
	if err != nil {
		s.fail(err)
	}
	s.at += len(raw)
	return raw
}

func (s *jsonScanner) value(v *value) {
	switch first := s.peek(); first {
	case '"':
		v.kind, v.data = textKind, s.string()
	case '[':
		v.kind, v.data, v.container = listKind, s.nested('[', ']'), jsonContainer{}
	case '{':
		v.kind, v.data, v.container = objectKind, s.nested('{', '}'), jsonContainer{}
	case 'n':
		s.parsed()
	case 't', 'f':
		v.kind = booleanKind
		if len(s.parsed()) == len("true") {
			v.bits = 1
		}
	default:
		s.number(v)
	}
}

func (s *jsonScanner) number(v *value) {
	const safeDigits = 19
	rest, n, digits := s.text[s.at:], uint64(0), 0
	for ; digits < len(rest) && rest[digits]-'0' <= 9; digits++ {
		n = n*10 + uint64(rest[digits]-'0')
	}
	if digits == 0 || digits > safeDigits || digits == len(rest) || rest[0] == '0' && digits > 1 ||
		rest[digits] == '.' || rest[digits]|0x20 == 'e' {
		v.kind, v.data = numeralKind, s.parsed()
		return
	}
	v.kind, v.bits = unsignedKind, n
	s.at += digits
}

func (s *jsonScanner) string() []byte {
	if s.peek() != '"' {
		s.fail(nil)
		return nil
	}
	rest := s.text[s.at+1:]
	if n := plainPrefix(rest); n < len(rest) && rest[n] == '"' {
		s.at += n + 2
		return rest[:n]
	}
	text, _ := jx.DecodeBytes(s.parsed()).StrBytes() // parsed has reported any error
	return text
}

// plainPrefix counts the bytes before the first quote, backslash or control character.
func plainPrefix(text []byte) (n int) {
	const ones = 0x0101010101010101
	for ; n+8 <= len(text); n += 8 {
		// Subtraction sets the top bit of a byte that is zero, or less than a space.
		word := binary.LittleEndian.Uint64(text[n:])
		quotes, backslashes := word^('"'*ones), word^('\\'*ones)
		special := ((quotes - ones) | (backslashes - ones) | (word - ' '*ones)) &^ word & (0x80 * ones)
		if special != 0 {
			return n + bits.TrailingZeros64(special)/8
		}
	}
	for n < len(text) && text[n] != '"' && text[n] != '\\' && text[n] >= ' ' {
		n++
	}
	return n
}

// nested returns the text of a list or an object. It ends at the first closing bracket, unless
// that may belong to an inner value or a string.
func (s *jsonScanner) nested(opening, closing byte) []byte {
	rest := s.text[s.at:]
	flat := rest[:1+bytes.IndexByte(rest, closing)]
	if len(flat) == 0 || bytes.IndexByte(flat[1:], opening) >= 0 || bytes.IndexByte(flat, '\\') >= 0 ||
		bytes.Count(flat, []byte{'"'})%2 != 0 {
		return s.parsed()
	}
	s.at += len(flat)
	return flat
}
