// Package memo holds the tables that let all cores share each piece of work.
//
// They outgrow the processor's caches and are read far more often than written. So they are flat,
// only ever grow, and are read without locks. A [Recent] keeps one goroutine's answers near at hand.
// All zero values are empty.
package memo
