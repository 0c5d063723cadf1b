package samples

import (
	"encoding/binary"
	"iter"
	"maps"
	"slices"
)

// Labels is an immutable set of key and value pairs. Equal sets are ==, so it can be a map key.
// The zero value is empty.
type Labels struct {
	// encoded holds each key and value behind a 4-byte length, sorted by key.
	encoded string
}

// NewLabels returns the set of the given pairs.
func NewLabels(pairs map[string]string) Labels {
	var encoded []byte
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		for _, text := range [...]string{key, pairs[key]} {
			encoded = append(binary.LittleEndian.AppendUint32(encoded, uint32(len(text))), text...)
		}
	}
	return Labels{string(encoded)}
}

// All yields the pairs, sorted by key.
func (l Labels) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		rest := l.encoded
		next := func() (text string) {
			end := 4 + int(binary.LittleEndian.Uint32([]byte(rest[:4])))
			text, rest = rest[4:end], rest[end:]
			return text
		}
		for rest != "" && yield(next(), next()) {
		}
	}
}

// Get returns the value of key.
func (l Labels) Get(key string) (value string, ok bool) {
	for k, v := range l.All() {
		if k == key {
			return v, true
		}
	}
	return "", false
}

// With returns the union of two sets. Where both have a key, other's value counts.
func (l Labels) With(other Labels) Labels {
	if l.encoded == "" {
		return other
	}
	pairs := maps.Collect(l.All())
	maps.Insert(pairs, other.All())
	return NewLabels(pairs)
}
