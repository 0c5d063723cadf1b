package memo

import "sync/atomic"

// Flat holds a value for each 64-bit key, as [Index] has them. It is for tables with very many small
// entries, for each of which a [Map] would allocate.
type Flat[T any] struct {
	numbers Index
	values  Array[Lazy[T]]
	count   atomic.Uint32
}

// Get returns the value of a key, which must not be changed. The first caller computes it, and others
// for that key wait.
func (f *Flat[T]) Get(key uint64, compute func() T) *T {
	number, found := f.numbers.Find(key)
	if !found {
		number = f.numbers.Intern(key, func() uint32 {
			added := f.count.Add(1) - 1
			f.values.At(added)
			return added
		})
	}
	return f.values.Get(number).Get(compute)
}
