package objfile

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"sort"
)

// Symbol is a function, or a part of one such as "parse.cold", under its linker's name.
type Symbol struct {
	Name        string
	Start, Size uint64
}

// symbolTable finds the symbol at an address. It leaves names where they are until one is hit.
type symbolTable struct {
	entries []tableEntry // by start
	name    func(key uint32) []byte
}

type tableEntry struct {
	start uint64
	size  uint32
	name  uint32
	// outer is the index of the nearest earlier entry that holds start, or -1.
	outer int32
	// unsized marks a size that is only an upper limit: the next symbol ends this one.
	unsized bool
	local   bool
}

func (e *tableEntry) holds(address uint64) bool { return address-e.start < uint64(e.size) }

func newSymbolTable(entries []tableEntry, name func(uint32) []byte) *symbolTable {
	slices.SortFunc(entries, func(a, b tableEntry) int {
		switch {
		case a.start != b.start:
			return cmp.Compare(a.start, b.start)
		case a.unsized != b.unsized:
			return trueFirst(b.unsized, a.unsized)
		}
		return cmp.Compare(b.size, a.size)
	})
	kept := entries[:0]
	for i, e := range entries {
		for e.outer = int32(len(kept)) - 1; e.outer >= 0 && !kept[e.outer].holds(e.start); {
			e.outer = kept[e.outer].outer
		}
		if e.unsized {
			if e.outer >= 0 && !kept[e.outer].unsized {
				continue // a label inside a function
			}
			e.size = distanceToNext(entries[i:])
		}
		kept = append(kept, e)
	}
	return &symbolTable{kept, name}
}

// distanceToNext returns the size of the first entry, which is unsized.
func distanceToNext(entries []tableEntry) uint32 {
	first, next := entries[0], 1
	if next < len(entries) && entries[next].start == first.start {
		next = sort.Search(len(entries), func(i int) bool { return entries[i].start > first.start })
	}
	if next == len(entries) {
		return first.size
	}
	return uint32(min(uint64(first.size), entries[next].start-first.start))
}

func tableOf(symbols []Symbol) *symbolTable {
	entries := make([]tableEntry, len(symbols))
	for i, s := range symbols {
		entries[i] = tableEntry{start: s.Start, size: uint32(min(s.Size, math.MaxUint32)), name: uint32(i)}
	}
	return newSymbolTable(entries, func(i uint32) []byte { return []byte(symbols[i].Name) })
}

// lookup returns the innermost symbol that holds the address, under the best of its aliases.
func (t *symbolTable) lookup(address uint64) (Symbol, bool) {
	i := sort.Search(len(t.entries), func(i int) bool { return t.entries[i].start > address }) - 1
	for i >= 0 && !t.entries[i].holds(address) {
		i = int(t.entries[i].outer)
	}
	if i < 0 {
		return Symbol{}, false
	}
	best := t.entries[i]
	for i--; i >= 0 && t.entries[i].start == best.start; i-- {
		if t.compareAliases(t.entries[i], best) < 0 {
			best = t.entries[i]
		}
	}
	name, _, _ := bytes.Cut(t.name(best.name), []byte("@"))
	return Symbol{string(name), best.start, uint64(best.size)}, len(name) > 0
}

// compareAliases puts first the name that a programmer would have written: malloc, and not
// __libc_malloc or __GI___libc_malloc; free, and not the obsolete cfree@GLIBC_2.2.5.
func (t *symbolTable) compareAliases(a, b tableEntry) int {
	nameA, versionA, _ := bytes.Cut(t.name(a.name), []byte("@"))
	nameB, versionB, _ := bytes.Cut(t.name(b.name), []byte("@"))
	obsolete := func(version []byte) bool { return len(version) > 0 && version[0] != '@' }
	underscores := func(name []byte) int { return len(name) - len(bytes.TrimLeft(name, "_")) }
	return cmp.Or(
		trueFirst(!a.local, !b.local),
		trueFirst(!obsolete(versionA), !obsolete(versionB)),
		cmp.Compare(underscores(nameA), underscores(nameB)),
		cmp.Compare(len(nameA), len(nameB)),
		bytes.Compare(nameA, nameB),
		cmp.Compare(b.size, a.size),
	)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
