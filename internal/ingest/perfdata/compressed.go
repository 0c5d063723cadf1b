package perfdata

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/stackmend/stackmend/internal/ingest/spool"
	"github.com/stackmend/stackmend/internal/parallel"
)

// maxZstdWindow is the window of zstd's highest level.
const maxZstdWindow = 128 << 20

// scanCompressed scans the records inside the COMPRESSED records that the first pass has just met
// in outer. Their payloads form one zstd stream, across which records lie freely. It is inflated
// once, into a spool that the chunks read like any file.
func (p *reader) scanCompressed(outer *section) error {
	payloads := p.payloads
	p.payloads = nil
	if len(payloads) == 0 {
		return nil
	}
	if err := p.checkCompression(outer); err != nil {
		return outer.errorAt(payloads[0].offset, err)
	}
	source := &payloadReader{file: outer.file, payloads: payloads}
	decoder, err := zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	if err != nil {
		return err
	}
	defer decoder.Close()
	inflated, limit := new(spool.Spool), spool.MaxDecompressedBytes(outer.file.Size)
	p.opened = append(p.opened, inflated)
	var ending error
	for block, err := range readAhead(decoder) {
		ending = err
		if inflated.Len()+int64(len(block)) > limit {
			return outer.errorAt(payloads[0].offset, fmt.Errorf("records decompress to more than the limit of %d MiB for a file of this size", limit>>20))
		}
		if _, err := inflated.Write(block); err != nil {
			return err
		}
	}
	// Perf flushes the stream but never finishes it.
	if !errors.Is(ending, io.EOF) && !errors.Is(ending, io.ErrUnexpectedEOF) {
		if err := p.tolerate(outer.errorAt(source.offset, fmt.Errorf("compressed records: %w", ending))); err != nil {
			return err
		}
	}
	name := strings.TrimSpace(outer.name + " decompressed")
	return p.scan(&section{file: inflated.File(), end: inflated.Len(), name: name, openEnded: true, inflated: true})
}

// readAhead yields all of source in blocks, the last with the error that ended it. It reads on a
// goroutine of its own. A block is valid until the next is yielded.
func readAhead(source io.Reader) iter.Seq2[[]byte, error] {
	type block struct {
		data [256 << 10]byte
		size int
		err  error
	}
	pool := sync.Pool{New: func() any { return new(block) }}
	blocks := func(yield func(*block) bool) {
		for more := true; more; {
			b := pool.Get().(*block)
			b.size, b.err = io.ReadFull(source, b.data[:])
			more = b.err == nil
			more = yield(b) && more
		}
	}
	return func(yield func([]byte, error) bool) {
		for b := range parallel.Map(1, blocks, func(b *block) *block { return b }, nil) {
			if !yield(b.data[:b.size], b.err) {
				return
			}
			pool.Put(b)
		}
	}
}

// checkCompression refuses all but one layer of zstd. The feature begins with u32 version and
// u32 method.
func (p *reader) checkCompression(outer *section) error {
	const methodZstd = 1
	c := p.order.Cursor(p.features[featureCompressed])
	c.Skip(4)
	if method := cmp.Or(c.U32(), methodZstd); method != methodZstd {
		return fmt.Errorf("records are compressed by method %d, not zstd: %w", method, errors.ErrUnsupported)
	}
	if outer.inflated {
		return errors.New("a compressed record lies inside another")
	}
	return nil
}

// payloadReader reads extents of a file as one stream.
type payloadReader struct {
	file     io.ReaderAt
	payloads []extent
	// offset is where the latest read began.
	offset int64
}

func (r *payloadReader) Read(b []byte) (int, error) {
	for len(r.payloads) > 0 && r.payloads[0].size == 0 {
		r.payloads = r.payloads[1:]
	}
	if len(r.payloads) == 0 {
		return 0, io.EOF
	}
	e := &r.payloads[0]
	r.offset = e.offset
	n, err := io.NewSectionReader(r.file, e.offset, e.size).Read(b)
	e.offset, e.size = e.offset+int64(n), e.size-int64(n)
	if n > 0 {
		err = nil
	}
	return n, err
}
