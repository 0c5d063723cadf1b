package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/stackmend/stackmend/ingest"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// headBytes is how much of an input decides its format.
const headBytes = 64 << 10

// content is a file as its format's reader sees it: compression is undone, and text with a
// byte-order mark is UTF-8 without one.
type content struct {
	*bufio.Reader
	// wrapped is set if that differs from the file's own bytes.
	wrapped bool
	close   func()
}

// unwrap decodes no more than it is asked for, so that a wrong file is refused at once.
func unwrap(file *ingest.File) *content {
	c := &content{Reader: bufio.NewReaderSize(io.NewSectionReader(file, 0, file.Size), headBytes), close: func() {}}
	if format, ok := compressionOf(c.peek()); ok {
		decoder, err := format.open(c.Reader)
		if closer, ok := decoder.(io.Closer); ok && err == nil {
			c.close = func() { _ = closer.Close() }
		}
		c.decode(decoder, err)
	}
	if hasPrefix(c.peek(), "\xef\xbb\xbf", "\xff\xfe", "\xfe\xff") {
		c.decode(transform.NewReader(c.Reader, unicode.BOMOverride(transform.Nop)), nil)
	}
	return c
}

func (c *content) decode(decoder io.Reader, err error) {
	c.Reader, c.wrapped = bufio.NewReaderSize(&stickyReader{decoder, err}, headBytes), true
}

// peek returns enough of the beginning for any magic number.
func (c *content) peek() []byte {
	head, _ := c.Peek(16)
	return head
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
