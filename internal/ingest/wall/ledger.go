package wall

import (
	"iter"
	"maps"
	"slices"
)

// Thread identifies a thread.
type Thread struct{ PID, TID int64 }

// Place is where in the code a thread leaves the CPU, as far as its registers tell.
type Place struct{ SP, PC, FP uint64 }

// Ledger divides the threads' time among stacks, which it knows only as handles of type S. It must
// hear of each thread's doings in the order of their times. A thread that it has not heard of
// before begins then.
type Ledger[S comparable] struct {
	// Book receives the entries. A stack may get several.
	Book func(Entry[S])
	// MostPerSample bounds the running time of one sample, so that time in which no sample could be
	// taken does not pass for the next stack's. Zero is no bound.
	MostPerSample int64

	threads map[int64]*thread[S]
}

type thread[S comparable] struct {
	Thread
	state State
	since int64
	// ran is the running time that no sample has taken yet.
	ran int64
	// wait is what is known of the present wait or, while the thread runs, of the coming one.
	wait wait[S]
	// tabs gather the waits that have no stack of their own.
	tabs map[waitKind]*tab[S]
}

func (l *Ledger[S]) thread(id Thread, time int64, state State) *thread[S] {
	t := l.threads[id.TID]
	if t == nil {
		t = &thread[S]{Thread: id, state: state, since: time}
		t.wait.isApart = state != Running
		if l.threads == nil {
			l.threads = map[int64]*thread[S]{}
		}
		l.threads[id.TID] = t
	}
	return t
}

// Begin notes a thread that starts, or that is there when the recording does.
func (l *Ledger[S]) Begin(id Thread, time int64, state State) { l.thread(id, time, state) }

// Sample notes a stack that was taken on the CPU.
func (l *Ledger[S]) Sample(id Thread, time int64, stack S) {
	t := l.thread(id, time, Running)
	l.change(t, time, Running)
	weight := t.ran
	if l.MostPerSample > 0 {
		weight = min(weight, l.MostPerSample)
	}
	t.ran -= weight
	l.book(t, Running, time, weight, stack)
}

// Leaving notes the stack with which a thread is about to leave the CPU.
func (l *Ledger[S]) Leaving(id Thread, time int64, stack S) {
	l.running(id, time).wait.stack = stack
}

// LeavingAt notes the place in the code at which a thread is about to leave the CPU. The sketch is
// as much of the stack as is known even if [Ledger.Leaving] is not called.
func (l *Ledger[S]) LeavingAt(id Thread, time int64, place Place, sketch S) {
	t := l.running(id, time)
	t.wait.place, t.wait.sketch = place, sketch
}

// Leave notes that a thread has left the CPU.
func (l *Ledger[S]) Leave(id Thread, time int64, state State) {
	l.change(l.running(id, time), time, state)
}

// Enter notes that a thread is back on the CPU.
func (l *Ledger[S]) Enter(id Thread, time int64) {
	t := l.thread(id, time, Running)
	if t.state == Running { // it was not seen to leave
		t.state, t.wait = Runnable, wait[S]{isApart: true}
	}
	l.change(t, time, Running)
}

// running returns a thread that must be on the CPU. If it was not seen to come back, its wait ends.
func (l *Ledger[S]) running(id Thread, time int64) *thread[S] {
	t := l.thread(id, time, Running)
	if t.state != Running {
		l.change(t, time, Running)
	}
	return t
}

// change accounts for a thread's time so far, and gives it a state.
func (l *Ledger[S]) change(t *thread[S], time int64, state State) {
	time = max(time, t.since)
	if t.state == Running {
		t.ran += time - t.since
	} else {
		l.endWait(t, time)
	}
	t.state, t.since = state, time
}

// Unseen yields the threads that have waited since before a time with no stack, each with its
// sketch and once for a wait, in a random order. The caller may look for the stack, and pass it to [Ledger.Found].
func (l *Ledger[S]) Unseen(before int64) iter.Seq2[Thread, S] {
	return func(yield func(Thread, S) bool) {
		var none S
		for _, t := range l.threads {
			if t.state == Running || t.since >= before || t.wait.stack != none || t.wait.wasSought {
				continue
			}
			t.wait.wasSought = true
			if !yield(t.Thread, t.wait.sketch) {
				return
			}
		}
	}
}

// Found notes a stack that was read by a time from a thread that seemed to wait. It counts only if
// the wait turns out to have lasted until then.
func (l *Ledger[S]) Found(id Thread, time int64, stack S) {
	w := &l.threads[id.TID].wait
	w.stack, w.foundAt = stack, time
}

// End books all that is left of a thread's time.
func (l *Ledger[S]) End(id Thread, time int64) {
	t := l.threads[id.TID]
	if t == nil {
		return
	}
	l.change(t, time, Running)
	l.closeTabs(t)
	var none S
	l.book(t, Running, t.since, t.ran, none)
	delete(l.threads, id.TID)
}

// Close ends all threads.
func (l *Ledger[S]) Close(time int64) {
	for _, tid := range slices.Sorted(maps.Keys(l.threads)) {
		l.End(Thread{TID: tid}, time)
	}
}

func (l *Ledger[S]) book(t *thread[S], state State, time, weight int64, stack S) {
	if weight > 0 {
		l.Book(Entry[S]{t.Thread, state, time, weight, stack})
	}
}
