package perfdata

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/stackmend/stackmend/ingest"
)

// maxZstdWindow is the window of zstd's highest level.
const maxZstdWindow = 128 << 20

// scanCompressed scans the records inside the COMPRESSED records that the first pass has just met
// in outer. Their payloads form one zstd stream, across which records lie freely. It is inflated
// once, into a spool that the chunks read like any file.
func (p *reader) scanCompressed(outer *section) error {
	payloads := p.payloads
	if p.payloads = nil; len(payloads) == 0 {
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
	inflated := &untilError{reader: decoder}
	spool, limit := new(ingest.Spool), ingest.MaxDecompressedBytes(outer.file.Size)
	p.opened = append(p.opened, spool)
	if size, err := io.CopyBuffer(spool, io.LimitReader(inflated, limit+1), make([]byte, 256<<10)); err != nil {
		return err
	} else if size > limit {
		return outer.errorAt(source.offset, fmt.Errorf("records decompress to more than the limit of %d MiB for a file of this size", limit>>20))
	}
	file := spool.File()
	// Perf flushes the stream but never finishes it.
	if !errors.Is(inflated.err, io.EOF) && !errors.Is(inflated.err, io.ErrUnexpectedEOF) {
		damage := outer.errorAt(source.offset, fmt.Errorf("compressed records: %w", inflated.err))
		if err := p.tolerate(damage); err != nil {
			return err
		}
	}
	name := strings.TrimSpace(outer.name + " decompressed")
	return p.scan(&section{file: file, end: file.Size, name: name, openEnded: true, inflated: true})
}

// checkCompression refuses all but one layer of zstd. The feature begins with u32 version and
// u32 method.
func (p *reader) checkCompression(outer *section) error {
	const methodZstd = 1
	c := p.order.cursor(p.features[featureCompressed])
	c.skip(4)
	if method := cmp.Or(c.u32(), methodZstd); method != methodZstd {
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

// untilError ends at its reader's first error, and keeps it.
type untilError struct {
	reader io.Reader
	err    error
}

func (r *untilError) Read(b []byte) (n int, err error) {
	if r.err == nil {
		n, r.err = r.reader.Read(b)
	}
	if r.err != nil {
		err = io.EOF
	}
	return n, err
}
