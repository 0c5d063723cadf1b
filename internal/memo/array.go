package memo

import (
	"sync"
	"sync/atomic"
)

const pageSize = 128

// Array is a growing array whose elements never move, and are found without locks. Its zero value
// is empty.
type Array[T any] struct {
	// pages has nil where no element was asked for.
	pages   atomic.Pointer[[]atomic.Pointer[[pageSize]T]]
	growing sync.Mutex
}

// Peek returns element i, or nil if it has no memory yet.
func (a *Array[T]) Peek(i uint32) *T {
	if pages := a.pages.Load(); pages != nil && int(i/pageSize) < len(*pages) {
		if page := (*pages)[i/pageSize].Load(); page != nil {
			return &page[i%pageSize]
		}
	}
	return nil
}

// At returns element i.
func (a *Array[T]) At(i uint32) *T {
	if element := a.Peek(i); element != nil {
		return element
	}
	return a.add(i)
}

func (a *Array[T]) add(i uint32) *T {
	a.growing.Lock()
	defer a.growing.Unlock()
	a.pages.CompareAndSwap(nil, new([]atomic.Pointer[[pageSize]T]))
	pages := *a.pages.Load()
	if n := int(i / pageSize); n >= len(pages) {
		grown := make([]atomic.Pointer[[pageSize]T], 2*n+1)
		for i := range pages {
			grown[i].Store(pages[i].Load())
		}
		pages = grown
		a.pages.Store(&grown)
	}
	pages[i/pageSize].CompareAndSwap(nil, (*[pageSize]T)(Table[T](pageSize)))
	return a.Peek(i)
}
