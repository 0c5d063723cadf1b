package memo

import (
	"sync"
	"sync/atomic"
)

const pageSize = 256

type page[T any] [pageSize]atomic.Pointer[T]

// Slots is a growing array of pointers that is read without locks. Its zero value is empty.
type Slots[T any] struct {
	pages   atomic.Pointer[[]*page[T]]
	growing sync.Mutex
}

// Load returns slot i, or nil if it was never filled.
func (s *Slots[T]) Load(i uint32) *T {
	pages := s.pages.Load()
	if pages == nil || int(i/pageSize) >= len(*pages) {
		return nil
	}
	return (*pages)[i/pageSize][i%pageSize].Load()
}

// Fill stores value in slot i unless another goroutine was first, and returns what it holds.
func (s *Slots[T]) Fill(i uint32, value *T) *T {
	slot := &s.page(int(i / pageSize))[i%pageSize]
	slot.CompareAndSwap(nil, value)
	return slot.Load()
}

func (s *Slots[T]) page(n int) *page[T] {
	s.growing.Lock()
	defer s.growing.Unlock()
	var pages []*page[T]
	if current := s.pages.Load(); current != nil {
		pages = *current
	}
	if n >= len(pages) {
		grown := pages
		for n >= len(grown) {
			grown = append(grown, new(page[T]))
		}
		s.pages.Store(&grown)
		return grown[n]
	}
	return pages[n]
}
