package cursor_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stackmend/stackmend/internal/cursor"
)

// The LEB128 rows are the examples of DWARF 5, section 7.6, and the ends of the range.
func TestFields(t *testing.T) {
	type c = *cursor.Cursor
	for _, test := range []struct {
		data string
		big  bool
		read func(c) any
		want string
	}{
		{"\x01", false, func(c c) any { return c.U8() }, "1"},
		{"\x01\x02", false, func(c c) any { return c.U16() }, "513"},
		{"\x01\x02", true, func(c c) any { return c.U16() }, "258"},
		{"\x00\x00\x01\x02", true, func(c c) any { return c.U32() }, "258"},
		{"\x00\x00\x00\x00\x00\x00\x01\x02", true, func(c c) any { return c.U64() }, "258"},
		{"\x01\x00\x01", false, func(c c) any { return c.Uint(3) }, "65537"},
		{"\xfe\xff", false, func(c c) any { return c.Int(2) }, "-2"},
		{"\xb9\x64", false, func(c c) any { return c.ULEB() }, "12857"},
		{"\xff\x00", false, func(c c) any { return c.SLEB() }, "127"},
		{"\xff\x7e", false, func(c c) any { return c.SLEB() }, "-129"},
		{"\x80\x80\x80\x80\x80\x80\x80\x80\x80\x7f", false, func(c c) any { return c.SLEB() }, "-9223372036854775808"},
		{"ab\x00", false, func(c c) any { return string(c.CString()) }, "ab"},
		{"abcd", false, func(c c) any { return string(c.Array(2, 2)) }, "abcd"},
		{"abc", false, func(c c) any { return string(new(c.Part(3)).Rest()) }, "abc"},
	} {
		order := cursor.Order{Big: test.big}
		whole := order.Cursor([]byte(test.data))
		if got := fmt.Sprint(test.read(&whole)); got != test.want || whole.More() || whole.Failed() {
			t.Errorf("%q is read as %s up to %d, want %s", test.data, got, whole.Offset(), test.want)
		}
		cut := order.Cursor([]byte(test.data[:len(test.data)-1]))
		for range 2 {
			if got := fmt.Sprint(test.read(&cut)); got != "0" && got != "" || !cut.Failed() {
				t.Errorf("%q, cut short, is read as %s", test.data, got)
			}
		}
	}
}

func TestHugeSizesDoNotWrapAround(t *testing.T) {
	data := make([]byte, 16)
	for _, size := range []uint64{17, 1 << 61, math.MaxInt64, math.MaxUint64} {
		at, skip, array := cursor.At(data, size), cursor.At(data, 1), cursor.At(data, 1)
		skip.Skip(size)
		array.Array(size, 8)
		if !at.Failed() || !skip.Failed() || !array.Failed() {
			t.Errorf("%#x fits into 16 bytes", size)
		}
	}
}
