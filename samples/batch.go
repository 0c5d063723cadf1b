package samples

import (
	"cmp"
	"slices"
)

// Batch holds samples of one input in columns, which [Sample] documents. Its zero value is empty.
type Batch struct {
	Source *Source

	Time, Weight  []int64
	Event         []int32
	Has           []Field
	PID, TID, CPU []int64

	// ChainHash tells the chains of an input apart. [Batch.AppendChain] gives the chains themselves.
	ChainHash []uint64
	chains    []chainPlace
	addresses []Address

	counts             Sparse[int64]
	SP, FP, LR, Marker Sparse[uint64]
	Registers          Sparse[Registers]
	StackBytes         Sparse[[]byte]
	Labels             Sparse[Labels]
	registerValues     []uint64

	// These are empty until the visitors' chain fills them, but a reader may give all Names itself.
	Table *Table
	Stack []StackID
	Names []*Names
}

// Sparse is a column that many inputs lack. It ends at its last value, so it is empty if no row
// has one.
type Sparse[T any] []T

// At returns a row's value, or the zero value.
func (c Sparse[T]) At(row int) (value T) {
	if row < len(c) {
		return c[row]
	}
	return value
}

// Set stores a row's value.
func (c *Sparse[T]) Set(row int, value T) {
	var zero T
	for len(*c) <= row {
		*c = append(*c, zero)
	}
	(*c)[row] = value
}

// Len returns the number of rows.
func (b *Batch) Len() int { return len(b.Time) }

// Count returns how many samples a row stands for, which is 1 unless the input is a result.
func (b *Batch) Count(row int) int64 { return cmp.Or(b.counts.At(row), 1) }

// Grow makes room for more rows.
func (b *Batch) Grow(rows int) {
	for _, column := range b.int64Columns() {
		*column = slices.Grow(*column, rows)
	}
	b.Event, b.Has = slices.Grow(b.Event, rows), slices.Grow(b.Has, rows)
	b.ChainHash, b.chains = slices.Grow(b.ChainHash, rows), slices.Grow(b.chains, rows)
}

func (b *Batch) int64Columns() [5]*[]int64 {
	return [...]*[]int64{&b.Time, &b.Weight, &b.PID, &b.TID, &b.CPU}
}

func (b *Batch) append(s *Sample, chainHash uint64, chain chainPlace) {
	row := b.Len()
	b.Time = append(b.Time, s.Time)
	b.Weight = append(b.Weight, s.Weight)
	b.Event = append(b.Event, int32(s.Event))
	b.Has = append(b.Has, s.Has)
	b.PID = append(b.PID, s.PID)
	b.TID = append(b.TID, s.TID)
	b.CPU = append(b.CPU, s.CPU)
	b.ChainHash = append(b.ChainHash, chainHash)
	b.chains = append(b.chains, chain)
	if s.Count != 0 {
		b.counts.Set(row, s.Count)
	}
	if s.Has&HasSP != 0 {
		b.SP.Set(row, s.SP)
	}
	if s.Has&HasFP != 0 {
		b.FP.Set(row, s.FP)
	}
	if s.Has&HasLR != 0 {
		b.LR.Set(row, s.LR)
	}
	if s.Has&HasMarker != 0 {
		b.Marker.Set(row, s.Marker)
	}
	if s.Registers.Mask != 0 {
		start := len(b.registerValues)
		b.registerValues = append(b.registerValues, s.Registers.Values...)
		b.Registers.Set(row, Registers{s.Registers.Mask, b.registerValues[start:]})
	}
	if len(s.StackBytes) != 0 {
		b.StackBytes.Set(row, s.StackBytes)
	}
	if s.Labels != (Labels{}) {
		b.Labels.Set(row, s.Labels)
	}
}

// Row returns a row as it was appended. Its slices belong to the batch. It may decode and keep
// the chain, so only one goroutine may call it at a time.
func (b *Batch) Row(row int) Sample {
	chain, isCut := b.chain(row)
	return Sample{
		Time: b.Time[row], Weight: b.Weight[row], Count: b.counts.At(row), Event: int(b.Event[row]), Chain: chain, ChainIsCut: isCut,
		Has: b.Has[row], PID: b.PID[row], TID: b.TID[row], CPU: b.CPU[row],
		SP: b.SP.At(row), FP: b.FP.At(row), LR: b.LR.At(row), Marker: b.Marker.At(row),
		Registers: b.Registers.At(row), StackBytes: b.StackBytes.At(row), Labels: b.Labels.At(row),
	}
}

// AppendFrames appends the frames of a row's stack to dst, innermost first.
func (b *Batch) AppendFrames(dst []*Frame, row int) []*Frame {
	for _, id := range b.Table.AppendFrameIDs(make([]FrameID, 0, 160), b.Stack[row]) {
		dst = append(dst, b.Table.FrameByID(id))
	}
	return dst
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	b.Keep(nil)
	b.Source, b.Table = nil, nil
	b.addresses, b.registerValues = b.addresses[:0], b.registerValues[:0]
}

// Keep drops all rows but the given ones, which are in ascending order.
func (b *Batch) Keep(rows []int) {
	for _, column := range b.int64Columns() {
		keep(column, rows)
	}
	for _, column := range [...]*Sparse[uint64]{&b.SP, &b.FP, &b.LR, &b.Marker} {
		keep(column, rows)
	}
	keep(&b.counts, rows)
	keep(&b.Event, rows)
	keep(&b.Has, rows)
	keep(&b.ChainHash, rows)
	keep(&b.chains, rows)
	keep(&b.Registers, rows)
	keep(&b.StackBytes, rows)
	keep(&b.Labels, rows)
	keep(&b.Stack, rows)
	keep(&b.Names, rows)
}

func keep[S ~[]T, T any](column *S, rows []int) {
	kept := (*column)[:0]
	for _, row := range rows {
		if row < len(*column) {
			kept = append(kept, (*column)[row])
		}
	}
	*column = kept
}
