package wall

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"time"
)

const (
	// longWait is the length from which a wait is too weighty to be given another's stack.
	longWait = int64(200 * time.Millisecond)
	// mostOnTab is how much time a tab gathers while it waits for a stack.
	mostOnTab = int64(10 * time.Second)
	// shortestBits makes all waits below a quarter of a millisecond alike.
	shortestBits = 17
	// mostWitnesses and mostTabs bound a thread's memory.
	mostWitnesses, mostTabs = 16, 128
)

// wait is what is known of one wait.
type wait[S comparable] struct {
	stack, sketch S
	place         Place
	// foundAt is when the stack was read, if that was after the wait began.
	foundAt   int64
	wasSought bool
	// isApart marks a wait whose beginning was not seen, so that no other is known to be like it.
	isApart bool
}

// waitKind is what waits must have in common for one's stack to stand for the others.
type waitKind struct {
	place Place
	state State
	// length grows by one as a wait gets eight times as long.
	length uint8
}

// tab holds the time of a kind's waits that had no stack, and the stacks to share it among.
type tab[S comparable] struct {
	weight int64
	// witnesses are the latest waits that had a stack. While there are none, sketch stands in.
	witnesses []witness[S]
	sketch    witness[S]
	// isInUse is set once a wait had no stack. Until then, one witness is enough.
	isInUse bool
}

// witness is a wait whose stack is known. Its addresses must be looked up at its own time.
type witness[S comparable] struct {
	stack S
	time  int64
	// share is its part of a tab's time, against the other witnesses'.
	share int64
}

// endWait books a wait that ends, or puts it on a tab.
func (l *Ledger[S]) endWait(t *thread[S], end int64) {
	var none S
	w, length := t.wait, end-t.since
	t.wait = wait[S]{}
	if w.foundAt > end {
		w.stack = none
	}
	if w.isApart || length >= longWait {
		l.book(t, t.state, t.since, length, cmp.Or(w.stack, w.sketch))
		return
	}
	kind := waitKind{w.place, t.state, uint8((bits.Len64(uint64(length)>>shortestBits) + 1) / 3)}
	if t.state == Runnable {
		kind.place = Place{SP: w.place.SP} // a thread can be preempted anywhere, so hardly any pc comes twice
	}
	tab := l.tab(t, kind, w.sketch)
	if w.stack == none {
		tab.weight += length
		tab.isInUse = true
		if tab.weight >= mostOnTab {
			l.settle(t, kind)
		}
		return
	}
	l.book(t, t.state, t.since, length, w.stack)
	if !tab.isInUse || len(tab.witnesses) == mostWitnesses {
		l.settle(t, kind)
		tab.witnesses = tab.witnesses[:0]
	}
	// The kernel takes the stack of a short wait as readily as that of a long one, so it stands for time
	// in proportion to its length. A stack that was found has had odds in that proportion already.
	share := max(length, 1)
	if w.foundAt != 0 {
		share = 1 << (shortestBits + 3*kind.length)
	}
	tab.witnesses = append(tab.witnesses, witness[S]{w.stack, t.since, share})
}

// tab returns a thread's tab for a kind of wait, opening it if need be.
func (l *Ledger[S]) tab(t *thread[S], kind waitKind, sketch S) *tab[S] {
	if known := t.tabs[kind]; known != nil {
		return known
	}
	if t.tabs == nil || len(t.tabs) == mostTabs {
		l.closeTabs(t)
		t.tabs = map[waitKind]*tab[S]{}
	}
	t.tabs[kind] = &tab[S]{sketch: witness[S]{sketch, t.since, 1}}
	return t.tabs[kind]
}

// settle shares a tab's time among its witnesses.
func (l *Ledger[S]) settle(t *thread[S], kind waitKind) {
	tab := t.tabs[kind]
	witnesses := tab.witnesses
	if len(witnesses) == 0 {
		witnesses = []witness[S]{tab.sketch}
	}
	var shares int64
	for _, w := range witnesses {
		shares += w.share
	}
	for _, w := range witnesses {
		part := int64(float64(w.share) / float64(shares) * float64(tab.weight))
		l.book(t, kind.state, w.time, part, w.stack)
		tab.weight -= part
		shares -= w.share
	}
}

// closeTabs settles all of a thread's tabs, in an order that is the same in every run.
func (l *Ledger[S]) closeTabs(t *thread[S]) {
	kinds := slices.SortedFunc(maps.Keys(t.tabs), func(a, b waitKind) int {
		return cmp.Or(cmp.Compare(a.place.SP, b.place.SP), cmp.Compare(a.place.PC, b.place.PC), cmp.Compare(a.place.FP, b.place.FP),
			cmp.Compare(a.state, b.state), cmp.Compare(a.length, b.length))
	})
	for _, kind := range kinds {
		l.settle(t, kind)
	}
}
