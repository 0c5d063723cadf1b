// Package wall makes the event "wall": all of a thread's time, on the CPU and off it, divided among
// its stacks. The recorder and the reader of perf.data both feed it.
//
// The kernel tells exactly when a thread leaves the CPU and when it comes back, so the totals are
// exact. Only the stacks are samples:
//
//	time    0        3            10     12   13        20
//	        |running-|--blocked---|-running---|-runnable|
//	stacks      A    B                   C    D
//
// The waits weigh 7 for B and 7 for D. A sample on the CPU takes the running time since the one
// before: 2 for A and 3 for C. The 1 that is left when the thread ends is booked with no stack.
//
// A busy program has more waits than stacks can be taken of. The time of the short waits without
// a stack is then shared among the latest stacks of their kind: the same thread, state and place in
// the code, and about the same length. A long wait never borrows a stack.
package wall
