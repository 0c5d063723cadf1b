package record

import (
	"cmp"
	"io"
	"sync/atomic"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/ingest/buffer"
	"github.com/stackmend/stackmend/samples"
)

// parcel is what the collector hands to the output in one go.
type parcel struct {
	log   codeindex.Log
	batch samples.Batch
	// stacks holds the batch's stack bytes.
	stacks []byte
	// source has the totals of what was lost so far.
	source     samples.Source
	hasJITCode bool
}

const (
	// parcelBytes is how many stack bytes fill a parcel.
	parcelBytes = 2 << 20
	// backlog is how many parcels may wait for a slow disk. After that, the kernel loses samples.
	backlog = 32
)

// output writes parcels to a buffer on a goroutine of its own. Each is readable once written.
type output struct {
	parcels chan *parcel
	spare   chan *parcel
	failed  atomic.Bool
	result  chan error
}

func newOutput(w io.Writer, source samples.Source) *output {
	o := &output{parcels: make(chan *parcel, backlog), spare: make(chan *parcel, 4), result: make(chan error, 1)}
	go func() { o.result <- o.write(buffer.NewArrowWriter(w), &source) }()
	return o
}

func (o *output) write(w *buffer.Writer, source *samples.Source) error {
	err := w.WriteHeader(source)
	for p := range o.parcels {
		// A writer repeats its first error.
		err = cmp.Or(err, w.WriteLog(&p.log), w.WriteInfo(&p.source, p.hasJITCode), w.WriteBatch(&p.batch), w.Flush())
		o.failed.Store(err != nil)
		p.batch.Reset()
		p.log, p.stacks = codeindex.Log{}, p.stacks[:0]
		select {
		case o.spare <- p:
		default:
		}
	}
	return cmp.Or(err, w.Close())
}

func (o *output) newParcel() *parcel {
	select {
	case p := <-o.spare:
		return p
	default:
		return &parcel{stacks: make([]byte, 0, parcelBytes+maxStackSize)}
	}
}

// close waits until all is written.
func (o *output) close() error {
	close(o.parcels)
	return <-o.result
}
