package engine

import (
	"cmp"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/codeindex/pointers"
	"github.com/stackmend/stackmend/samples"
)

// withholdData takes the program's data out of the registers that writers show, once the chain has
// no more use for them. The frames never had any; see package pointers.
func withholdData(b *samples.Batch, code *codeindex.Index) {
	for row, fp := range b.FP {
		isPointer := pointers.IsCanonical(fp) // the most that can be told without sp
		if b.Has[row]&samples.HasSP != 0 {
			isPointer = pointers.IntoStack(fp, b.SP.At(row))
		}
		if !isPointer && fp != 0 {
			b.FP[row] = 0
			b.Has[row] &^= samples.HasFP
		}
	}
	if len(b.Marker) == 0 {
		return
	}
	view := code.View()
	for row, marker := range b.Marker {
		view.AtRow(b, row)
		frame := view.Frame(samples.Address{Raw: marker, Kind: samples.Exact}, samples.Marker)
		if frame.Address.Raw != marker {
			b.Marker[row] = 0
			b.Has[row] &^= samples.HasMarker
		}
	}
}

// packFilterOf returns what takes the program's data out of a recording's raw samples, as the
// recorder does. Its result is valid until its next call.
//
// That is for samples that the kernel copied blindly, whose recording says where all code is. What
// a VM has chosen to put into its own buffer is converted as it is.
func packFilterOf(rec *ingest.Recording) func(*samples.Batch) *samples.Batch {
	if !rec.Source.KernelWalked || rec.Source.Series != "" {
		return func(b *samples.Batch) *samples.Batch { return b }
	}
	filter, code := pointers.Filter{Arch: rec.Source.Arch}, allCode(&rec.Log)
	var filtered samples.Batch
	var stacks []byte
	return func(b *samples.Batch) *samples.Batch {
		filtered.Reset()
		filtered.Source, stacks = b.Source, stacks[:0]
		for row := range b.Len() {
			s := b.Row(row)
			stacks = filter.Apply(&s, code, stacks)
			filtered.Append(&s)
		}
		return &filtered
	}
}

// allCode returns where any process ever had code.
func allCode(log *codeindex.Log) *pointers.Code {
	type extent struct{ start, size uint64 }
	var extents []extent
	for _, m := range log.Mappings {
		if !m.Kernel { // some recorders stretch the kernel's image over all of memory
			extents = append(extents, extent{m.Start, m.Size})
		}
	}
	for _, c := range log.Code {
		extents = append(extents, extent{c.Start, c.Size})
	}
	slices.SortFunc(extents, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	code := new(pointers.Code)
	for _, e := range extents {
		code.Add(e.start, e.size)
	}
	return code
}
