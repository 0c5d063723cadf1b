package objfile

import (
	"hash/maphash"
	"slices"

	"github.com/stackmend/stackmend/internal/memo"
)

// Linkage is the binaries that a program has loaded. All processes that have the same ones have the same
// Linkage, in whatever input and at whatever addresses.
type Linkage struct {
	Binaries []Loaded
	// Code is for package program, which keeps here what it learns of their code.
	Code memo.Lazy[any]
}

// Loaded is a binary, and the path that it was loaded from.
type Loaded struct {
	*File
	Path string
}

var linkageSeed = maphash.MakeSeed()

// Link returns the linkage of some binaries, in the order in which they were loaded.
func (l *Library) Link(binaries []Loaded) *Linkage {
	if !slices.ContainsFunc(binaries, func(b Loaded) bool { return b.library != l.run }) {
		l = l.run
	}
	var key uint64
	for _, b := range binaries {
		key = memo.Key(key, maphash.Comparable(linkageSeed, b))
	}
	return l.linkages.Intern(key, func() *Linkage { return &Linkage{Binaries: binaries} })
}
