package fixups

import (
	"slices"

	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/codeindex/program"
)

// This file says whom an indirect call can enter. Samples show some of its callees, but never that
// they are all: Disk::put in the example of doc.go may well be too thin to be sampled.

// maxUnseen is the most functions that are read to rule out a callee that no sample shows.
const maxUnseen = 500

// likelihood says how well a step from one function to another is borne out.
type likelihood uint8

const (
	ruledOut likelihood = iota
	// possible is a step through an indirect call of which nothing is known.
	possible
	// shown is one that the code names, that a sample shows, or that a table of pointers allows.
	shown
)

// dispatch is what is known of one indirect call.
type dispatch struct {
	framestate.Call
	image *program.Image
	// seen are the callees that samples show.
	seen []*function
}

// admits says whether the call can enter f.
func (d *dispatch) admits(f *function) likelihood {
	switch {
	case slices.ContainsFunc(d.seen, f.SameSource):
		return shown
	case f.Image.Code != nil && len(d.seen) == 0:
		return possible // as nearly all in a JIT
	case f.Image.Compiler != program.Native:
		if method := d.method(); method != "" && method == f.Method() {
			return shown
		}
		return possible
	case !d.image.HasKnownPointers() || !f.Image.HasKnownPointers():
		return possible
	case f.Places(d.image)&d.placesRead() != 0:
		return shown
	}
	return ruledOut
}

// method returns the name that all the seen callees have within their classes, or "".
func (d *dispatch) method() string {
	if len(d.seen) == 0 {
		return ""
	}
	method := d.seen[0].Method()
	if slices.ContainsFunc(d.seen, func(f *function) bool { return f.Method() != method }) {
		return ""
	}
	return method
}

// placesRead returns the places from which a call in native code can have taken its pointer. The
// instruction may show an index, and the seen callees whether that is one of a vtable.
func (d *dispatch) placesRead() objfile.Places {
	places := objfile.Anywhere
	if d.FromTable {
		places = objfile.Loose | objfile.VTableEntry(int(d.Entry))
	}
	var some objfile.Places
	all := places
	for _, f := range d.seen {
		if kept := f.Places(d.image) & places; kept != 0 { // else a tail call led to it
			some |= kept
			all &= kept
		}
	}
	switch {
	case some == objfile.Loose:
		return objfile.Loose
	case some != 0 && all&^objfile.Loose != 0:
		return places &^ objfile.Loose
	}
	return places
}

// unseenCallees returns the functions that the call can enter although no sample shows them there,
// as far as they may lead to the leaf. It returns false if they cannot be listed.
func (d *dispatch) unseenCallees(leaf *function, resumes bool) (unseen []*function, ok bool) {
	if d.image.Compiler == program.Managed {
		return d.unseenManagedCallees(leaf, resumes)
	}
	binaries := []*program.Image{d.image}
	if len(d.seen) == 0 {
		// The pointer may have come from anywhere, as a callback's does.
		binaries[0] = leaf.Image
	}
	for _, f := range d.seen {
		binaries = appendNew(binaries, f.Image)
	}
	for _, binary := range binaries {
		functions, ok := binary.PointedAt(d.placesRead(), maxUnseen)
		if !ok {
			return nil, false
		}
		unseen = append(unseen, functions...)
	}
	return unseen, true
}

// unseenManagedCallees goes backwards from the leaf, as Go and Dart list no pointers.
func (d *dispatch) unseenManagedCallees(leaf *function, resumes bool) (unseen []*function, ok bool) {
	// Stubs are also reached by jumps, and methods by virtual calls, of which there is no list.
	if leaf.IsDartStub() || leaf.Method() != "" && len(d.seen) == 0 && !resumes {
		return nil, false
	}
	callers, ok := leaf.DirectCallers(maxUnseen)
	method := d.method()
	return slices.DeleteFunc(callers, func(f *function) bool {
		if resumes {
			return !f.Suspends()
		}
		return method != "" && f.Method() != method
	}), ok
}
