package ingest

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// headBytes is how much of an input decides its format.
const headBytes = 64 << 10

// content is a file as its format's reader sees it: gzip or zstd is undone, and text with a
// byte-order mark is UTF-8 without one.
type content struct {
	*bufio.Reader
	// wrapped is set if that differs from the file's own bytes.
	wrapped bool
	close   func()
}

// unwrap decodes no more than it is asked for, so that a wrong file is refused at once.
func unwrap(file *File) *content {
	c := &content{Reader: bufio.NewReaderSize(file.Reader(), headBytes), close: func() {}}
	switch {
	case c.startsWith("\x1f\x8b"):
		c.decode(gzip.NewReader(c.Reader))
	case c.startsWith("\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"): // a frame, or pzstd's skippable one
		decoder, err := zstd.NewReader(c.Reader, zstd.WithDecoderConcurrency(1))
		c.close = decoder.Close
		c.decode(decoder, err)
	}
	if c.startsWith("\xef\xbb\xbf", "\xff\xfe", "\xfe\xff") {
		c.decode(transform.NewReader(c.Reader, unicode.BOMOverride(transform.Nop)), nil)
	}
	return c
}

func (c *content) decode(decoder io.Reader, err error) {
	c.Reader, c.wrapped = bufio.NewReaderSize(&stickyReader{decoder, err}, headBytes), true
}

func (c *content) startsWith(magics ...string) bool {
	head, _ := c.Peek(4)
	return hasPrefix(head, magics...)
}

// head returns the first bytes. An error that cut them short comes again when they are read.
func (c *content) head() ([]byte, error) {
	head, err := c.Peek(headBytes)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

// stickyReader repeats its first error, which a bufio.Reader reports only once.
type stickyReader struct {
	source io.Reader
	err    error
}

func (r *stickyReader) Read(p []byte) (n int, err error) {
	if r.err == nil {
		n, r.err = r.source.Read(p)
	}
	return n, r.err
}

func hasPrefix(head []byte, magics ...string) bool {
	for _, magic := range magics {
		if bytes.HasPrefix(head, []byte(magic)) {
			return true
		}
	}
	return false
}
