package memo

import (
	"slices"
	"sync/atomic"
)

// Lists numbers lists of items, which are below 1<<31. It is made for stacks: a list takes memory
// only for what comes before the tail that it shares with the list before it.
type Lists[T ~uint32] struct {
	// index has the lists that were interned.
	index Index
	// heads has, by number, the place in words of each list's first item, or 0 if it has none.
	heads Array[uint32]
	// words holds runs of items, each last item first. In front of a run, and so of every page,
	// stands a link to the place where its list goes on.
	words Array[T]

	takenHeads, takenWords atomic.Uint32
}

const link = 1 << 31

// Append appends the list of a number to dst.
func (l *Lists[T]) Append(dst []T, number uint32) []T {
	for place := *l.heads.Get(number); place != 0; {
		page, i := l.words.pageOf(place), place%PageSize
		for ; page[i] < link; i-- {
			dst = append(dst, page[i])
		}
		place = uint32(page[i] - link)
	}
	return dst
}

// ListWriter adds to [Lists]. It belongs to one goroutine, and fills pages of its own.
type ListWriter[T ~uint32] struct {
	lists              *Lists[T]
	nextHead, nextWord uint32
	// last is the list that was stored last, and tails[i] the place of its last i items.
	last  []T
	tails []uint32
}

// Writer returns a new writer. If it is the only one, numbers count up from 0.
func (l *Lists[T]) Writer() *ListWriter[T] { return &ListWriter[T]{lists: l, tails: []uint32{0}} }

// Add stores a list, and returns its number.
func (w *ListWriter[T]) Add(list []T) uint32 {
	if w.nextHead%PageSize == 0 {
		w.nextHead = takePage(&w.lists.takenHeads)
	}
	*w.lists.heads.At(w.nextHead) = w.store(list)
	w.nextHead++
	return w.nextHead - 1
}

// Intern is like Add, but returns the number of an equal list if one was interned before.
func (w *ListWriter[T]) Intern(list []T) uint32 {
	return w.lists.index.Intern(Hash(Bytes(list)), func() uint32 { return w.Add(list) })
}

func takePage(taken *atomic.Uint32) (start uint32) { return taken.Add(PageSize) - PageSize }

// store returns the place of a list's first item.
func (w *ListWriter[T]) store(list []T) uint32 {
	shared := SharedTail(list, w.last)
	w.last, w.tails = append(w.last[:0], list...), w.tails[:shared+1]
	for rest := list[:len(list)-shared]; len(rest) > 0; {
		if used := w.nextWord % PageSize; used == 0 || used == PageSize-1 {
			w.nextWord = takePage(&w.lists.takenWords)
		}
		*w.lists.words.At(w.nextWord) = T(link + w.tails[len(w.tails)-1])
		w.nextWord++
		page, left := w.lists.words.pageOf(w.nextWord), max(0, len(rest)-int(PageSize-w.nextWord%PageSize))
		for _, item := range slices.Backward(rest[left:]) {
			page[w.nextWord%PageSize], w.tails = item, append(w.tails, w.nextWord)
			w.nextWord++
		}
		rest = rest[:left]
	}
	return w.tails[len(w.tails)-1]
}

// SharedTail counts the last items that two lists have in common.
func SharedTail[T comparable](a, b []T) int {
	n := min(len(a), len(b))
	a, b = a[len(a)-n:], b[len(b)-n:]
	for i := n - 1; i >= 0; i-- {
		if a[i] != b[i] {
			return n - 1 - i
		}
	}
	return n
}
