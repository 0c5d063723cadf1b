package record

import (
	"container/heap"

	"github.com/stackmend/stackmend/internal/ingest/perfdata"
)

// drain reads the records that the rings hold now, in the order of their times. So a mapping comes
// before the samples in it, and a thread leaves one CPU before it enters another.
//
// The kernel goes on writing meanwhile. A record that is seen in one ring may follow from one that
// came into another just after that was looked at. So drain looks at all rings twice, and reads as
// much of the second look as precedes the end of the first.
func drain(rings []*ring, read func(*event, *perfdata.News)) error {
	looks := make([]look, len(rings))
	unfinished := 0
	for i, r := range rings {
		looks[i] = look{ring: r, first: r.head()}
		if r.tail < looks[i].first {
			unfinished++
		}
	}
	var queue earliestFirst
	for i := range looks {
		looks[i].second = looks[i].head()
		if looks[i].load() {
			queue = append(queue, &looks[i])
		}
	}
	heap.Init(&queue)
	for unfinished > 0 {
		l := queue[0]
		news, err := l.event.decoder.Decode(l.record)
		if err != nil {
			return err
		}
		read(l.event, news)
		l.tail += uint64(len(l.record))
		if l.tail == l.first {
			unfinished--
		}
		if !l.event.isRationed {
			l.release()
		}
		if l.load() {
			heap.Fix(&queue, 0)
		} else {
			heap.Pop(&queue)
		}
	}
	return nil
}

// look is a ring with the two heads that were seen, and its next record.
type look struct {
	*ring
	first, second uint64
	record        []byte
	time          int64
}

// load gets the next record, and reports whether there is one.
func (l *look) load() bool {
	if l.tail >= l.second {
		return false
	}
	l.record = l.peek()
	l.time = l.event.decoder.Time(l.record)
	return true
}

// earliestFirst implements [heap.Interface].
type earliestFirst []*look

func (q earliestFirst) Len() int           { return len(q) }
func (q earliestFirst) Less(i, j int) bool { return q[i].time < q[j].time }
func (q earliestFirst) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *earliestFirst) Push(l any)        { *q = append(*q, l.(*look)) }

func (q *earliestFirst) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
