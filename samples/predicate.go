package samples

import (
	"sync/atomic"

	"github.com/stackmend/stackmend/internal/memo"
)

// Predicate is a question that is asked of every frame of every stack of one table. It remembers
// each answer in two bits, so that all of them fit the processor's cache. It is safe for concurrent
// use.
type Predicate struct {
	ask     func(*Frame) bool
	answers memo.Array[atomic.Uint32]
}

const (
	answersPerWord = 16
	no, yes        = 1, 2
)

// NewPredicate returns a predicate that calls ask about once for each frame.
func NewPredicate(ask func(*Frame) bool) *Predicate { return &Predicate{ask: ask} }

// Index returns the position of the first frame that the predicate is true of, or -1.
func (p *Predicate) Index(frames []*Frame) int {
	for i, f := range frames {
		var answer uint32
		if word := p.answers.Peek(uint32(f.id) / answersPerWord); word != nil {
			answer = word.Load() >> (2 * (f.id % answersPerWord)) & (no | yes)
		}
		if answer != no && (answer == yes || p.learn(f)) {
			return i
		}
	}
	return -1
}

func (p *Predicate) learn(f *Frame) bool {
	answer := uint32(no)
	if p.ask(f) {
		answer = yes
	}
	p.answers.At(uint32(f.id) / answersPerWord).Or(answer << (2 * (f.id % answersPerWord)))
	return answer == yes
}
