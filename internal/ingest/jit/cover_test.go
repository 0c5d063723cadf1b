package jit

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestCoverAgreesWithALinearSearch(t *testing.T) {
	type span struct{ start, size uint64 }
	rapid.Check(t, func(t *rapid.T) {
		spans := rapid.SliceOf(rapid.Custom(func(t *rapid.T) span {
			return span{rapid.Uint64Range(0, 60).Draw(t, "start"), rapid.Uint64Range(0, 20).Draw(t, "size")}
		})).Draw(t, "spans")
		overlaps := func(a span) func(span) bool {
			return func(b span) bool { return max(a.start, b.start) < min(a.start+a.size, b.start+b.size) }
		}
		c := newCover(len(spans), func(i int) (uint64, uint64) { return spans[i].start, spans[i].size })
		for i, s := range spans {
			next := none
			if j := slices.IndexFunc(spans[i+1:], overlaps(s)); j >= 0 {
				next = i + 1 + j
			}
			if isFirst := !slices.ContainsFunc(spans[:i], overlaps(s)); int(c.next[i]) != next || c.isFirst[i] != isFirst {
				t.Fatalf("range %d: next %d, isFirst %t; want %d, %t", i, c.next[i], c.isFirst[i], next, isFirst)
			}
		}
		for address := range uint64(90) {
			want := slices.IndexFunc(spans, overlaps(span{address, 1}))
			if got, ok := c.firstAt(address); ok != (want >= 0) || ok && got != want {
				t.Fatalf("address %d: got %d, %t; want %d", address, got, ok, want)
			}
		}
	})
}
