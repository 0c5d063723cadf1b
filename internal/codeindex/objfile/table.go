package objfile

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/ranges"
	"github.com/stackmend/stackmend/internal/memo"
)

// Symbol is a function, or a part of one such as "parse.cold", under its linker's name.
type Symbol = struct {
	Name        string
	Start, Size uint64
}

// symbolTable finds the symbol at an address. It leaves names where they are until one is hit.
type symbolTable struct {
	index ranges.Index[symbolInfo]
	name  func(key uint32) []byte
	// hit holds the names that were, by key.
	hit       memo.Flat[string]
	bestAlias memo.Flat[*tableEntry]
}

type tableEntry = ranges.Range[symbolInfo]

type symbolInfo struct {
	name uint32
	// unsized marks an end that is only an upper limit: the next symbol ends this one.
	unsized     bool
	local, weak bool
}

func newSymbolTable(entries []tableEntry, name func(uint32) []byte) *symbolTable {
	entries = ranges.Sort(entries)
	// Each turn takes the aliases at one address, from first up to next, and ends those with no size.
	var sizedEnd uint64 // how far the sized symbols so far reach
	for first, next := 0, 0; first < len(entries); first = next {
		for ; next < len(entries) && entries[next].Start == entries[first].Start; next++ {
			if !entries[next].Value.unsized {
				sizedEnd = max(sizedEnd, entries[next].End)
			}
		}
		for i := first; i < next; i++ {
			switch e := &entries[i]; {
			case e.Value.unsized && e.Start < sizedEnd:
				e.End = e.Start // a label inside a function
			case e.Value.unsized && next < len(entries):
				e.End = min(e.End, entries[next].Start)
			}
		}
	}
	return &symbolTable{index: ranges.New(entries), name: name}
}

func tableOf(symbols []Symbol) *symbolTable {
	entries := make([]tableEntry, len(symbols))
	for i, s := range symbols {
		entries[i] = tableEntry{Start: s.Start, End: s.Start + s.Size, Value: symbolInfo{name: uint32(i)}}
	}
	return newSymbolTable(entries, func(i uint32) []byte { return []byte(symbols[i].Name) })
}

// find returns the innermost entry that holds an address, under the best of its aliases, or nil.
func (t *symbolTable) find(address uint64) *tableEntry {
	if t == nil {
		return nil
	}
	var first *tableEntry
	var count uint64
	for e := range t.index.Holding(address) {
		if first = cmp.Or(first, e); e.Start != first.Start {
			break
		}
		count++
	}
	if count < 2 {
		return first
	}
	// A linker that folds equal functions leaves hundreds of aliases, which are slow to rank.
	return *t.bestAlias.Get(memo.Key(first.Start, count), func() *tableEntry {
		return slices.MinFunc(slices.Collect(t.index.Holding(address))[:count], t.compareAliases)
	})
}

// appendPeers appends to an empty list the symbols with the same start and size as the one that holds an address.
func (t *symbolTable) appendPeers(peers []*tableEntry, address uint64) []*tableEntry {
	if t == nil {
		return nil
	}
	for e := range t.index.Holding(address) {
		if e.Value.unsized || len(peers) > 0 && (e.Start != peers[0].Start || e.End != peers[0].End) {
			break
		}
		peers = append(peers, e)
	}
	return peers
}

func (t *symbolTable) covers(address uint64) bool {
	return t != nil && t.index.Innermost(address) != nil
}

// lookup returns the symbol that holds an address. The table may be nil.
func (t *symbolTable) lookup(address uint64) (Symbol, bool) {
	if e := t.find(address); e != nil {
		return t.symbolOf(e)
	}
	return Symbol{}, false
}

func (t *symbolTable) symbolOf(e *tableEntry) (Symbol, bool) {
	name := *t.hit.Get(uint64(e.Value.name), func() string { return withoutVersion(string(t.name(e.Value.name))) })
	return Symbol{name, e.Start, e.End - e.Start}, name != ""
}

func withoutVersion(name string) string {
	if !strings.HasSuffix(name, pltSuffix) {
		name, _, _ = strings.Cut(name, "@")
	}
	return name
}

// compareAliases puts first the name that a programmer would have written: malloc, and not
// __libc_malloc or __GI___libc_malloc; free, and not the obsolete cfree@GLIBC_2.2.5.
func (t *symbolTable) compareAliases(a, b *tableEntry) int {
	nameA, versionA, _ := bytes.Cut(t.name(a.Value.name), []byte("@"))
	nameB, versionB, _ := bytes.Cut(t.name(b.Value.name), []byte("@"))
	obsolete := func(version []byte) bool { return len(version) > 0 && version[0] != '@' }
	underscores := func(name []byte) int { return len(name) - len(bytes.TrimLeft(name, "_")) }
	// In the vDSO, the plain name would be mistaken for that of its caller in the C library.
	plain := func(name []byte) bool { return !bytes.HasPrefix(name, []byte("__vdso_")) }
	return cmp.Or(
		falseFirst(plain(nameA), plain(nameB)),
		falseFirst(a.Value.local, b.Value.local),
		falseFirst(bytes.HasPrefix(nameA, []byte("__GI_")), bytes.HasPrefix(nameB, []byte("__GI_"))),
		cmp.Compare(underscores(nameA), underscores(nameB)),
		falseFirst(obsolete(versionA), obsolete(versionB)),
		cmp.Compare(len(nameA), len(nameB)),
		bytes.Compare(nameA, nameB),
		cmp.Compare(b.End, a.End),
	)
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
