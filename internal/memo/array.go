package memo

import (
	"sync"
	"sync/atomic"
)

// PageSize is how many elements of an [Array] get their memory together.
const PageSize = 256

// Array is a growing array whose elements never move.
type Array[T any] struct {
	// pages has nil where no element was asked for.
	pages   atomic.Pointer[[]atomic.Pointer[[PageSize]T]]
	growing sync.Mutex
}

// At returns element i, and gives it memory if need be.
func (a *Array[T]) At(i uint32) *T {
	if element := a.Peek(i); element != nil {
		return element
	}
	return a.add(i)
}

// Peek returns element i, or nil if it has no memory yet.
func (a *Array[T]) Peek(i uint32) *T {
	if pages := a.pages.Load(); pages != nil && int(i/PageSize) < len(*pages) {
		if page := (*pages)[i/PageSize].Load(); page != nil {
			return &page[i%PageSize]
		}
	}
	return nil
}

// Get returns element i, which must have memory.
func (a *Array[T]) Get(i uint32) *T { return &a.pageOf(i)[i%PageSize] }

func (a *Array[T]) pageOf(i uint32) *[PageSize]T { return (*a.pages.Load())[i/PageSize].Load() }

func (a *Array[T]) add(i uint32) *T {
	a.growing.Lock()
	defer a.growing.Unlock()
	var pages []atomic.Pointer[[PageSize]T]
	if old := a.pages.Load(); old != nil {
		pages = *old
	}
	if n := int(i / PageSize); n >= len(pages) {
		grown := make([]atomic.Pointer[[PageSize]T], 2*n+1)
		for i := range pages {
			grown[i].Store(pages[i].Load())
		}
		pages = grown
		a.pages.Store(&grown)
	}
	if page := &pages[i/PageSize]; page.Load() == nil {
		page.Store((*[PageSize]T)(Table[T](PageSize)))
	}
	return a.Get(i)
}

// Append is append for a slice that may grow very large. It doubles the capacity, where append
// would copy such a slice five times over.
func Append[S ~[]T, T any](s S, values ...T) S {
	if len(values) > cap(s)-len(s) {
		s = append(make(S, 0, max(2*cap(s), len(s)+len(values))), s...)
	}
	return append(s, values...)
}

// Table returns n zero values that will be read before they are written. It writes them once,
// because a fresh page that is read first takes a second fault, which interrupts every core.
func Table[T any](n int) []T {
	table := make([]T, n)
	clear(table)
	return table
}
