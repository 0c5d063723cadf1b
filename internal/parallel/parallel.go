// Package parallel spreads work over the cores and hands the results on in their first order.
package parallel

import (
	"iter"
	"sync"
)

// Map yields work(item) for each item, in order, computing a few results ahead on the given
// number of goroutines. Items are drawn on a goroutine of their own. When the loop ends, early or
// not, all of them have stopped; results that were computed but not yielded go to discard, which
// may be nil.
func Map[In, Out any](workers int, items iter.Seq[In], work func(In) Out, discard func(Out)) iter.Seq[Out] {
	type job struct {
		item   In
		result chan Out
	}
	workers = max(workers, 1)
	return func(yield func(Out) bool) {
		jobs := make(chan job, 2*workers)
		results := make(chan chan Out, 2*workers)
		stop := make(chan struct{})
		var running sync.WaitGroup
		running.Go(func() {
			defer close(results)
			defer close(jobs)
			for item := range items {
				j := job{item, make(chan Out, 1)}
				results <- j.result
				jobs <- j
				select {
				case <-stop:
					return
				default:
				}
			}
		})
		for range workers {
			running.Go(func() {
				for j := range jobs {
					j.result <- work(j.item)
				}
			})
		}
		defer func() {
			close(stop)
			for result := range results {
				if out := <-result; discard != nil {
					discard(out)
				}
			}
			running.Wait()
		}()
		for result := range results {
			if !yield(<-result) {
				return
			}
		}
	}
}
