package samples

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/stackmend/stackmend/internal/memo"
)

// PerFrame remembers a value for each frame of one table, at the cost of an array access.
// Its zero value is empty, and it is safe for concurrent use.
type PerFrame[T any] struct {
	cells   memo.Array[cell[T]]
	filling sync.Mutex
}

type cell[T any] struct {
	filled atomic.Bool
	value  T
}

// Get returns f's value, computing it if need be. Two goroutines may both compute it; all callers
// get the same result, and must not change it.
func (p *PerFrame[T]) Get(f *Frame, compute func(*Frame) T) *T {
	if c := p.cells.Peek(uint32(f.id)); c != nil && c.filled.Load() {
		return &c.value
	}
	return p.fill(f, compute)
}

// AppendAll appends the value of each frame to dst, which is quicker than to get them one by one.
// Dst may be frames[:0].
func (p *PerFrame[T]) AppendAll(dst []T, frames []*Frame, compute func(*Frame) T) []T {
	dst = slices.Grow(dst, len(frames))
	values := dst[len(dst):][:len(frames)]
	for i, f := range frames {
		if c := p.cells.Peek(uint32(f.id)); c != nil && c.filled.Load() {
			values[i] = c.value
		} else {
			values[i] = *p.fill(f, compute)
		}
	}
	return dst[:len(dst)+len(frames)]
}

func (p *PerFrame[T]) fill(f *Frame, compute func(*Frame) T) *T {
	value, c := compute(f), p.cells.At(uint32(f.id))
	p.filling.Lock()
	defer p.filling.Unlock()
	if !c.filled.Load() {
		c.value = value
		c.filled.Store(true)
	}
	return &c.value
}
