package memo

import "sync"

// Once is a map whose values are slow to compute. Its zero value is empty.
type Once[K comparable, V any] struct {
	values Map[K, *onceValue[V]]
}

type onceValue[V any] struct {
	once  sync.Once
	value V
}

// Get returns the value of key. The first caller computes it, and others for that key wait.
func (o *Once[K, V]) Get(key K, compute func() V) V {
	v := o.values.Intern(key, func() *onceValue[V] { return new(onceValue[V]) })
	v.once.Do(func() { v.value = compute() })
	return v.value
}
