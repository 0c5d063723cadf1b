package table

import (
	"bufio"
	"io"
)

// sink buffers a file and knows its length. After a failed write, all later ones fail too.
type sink struct {
	out  *bufio.Writer
	size int64
	err  error
}

func newSink(w io.Writer) *sink { return &sink{out: bufio.NewWriterSize(w, 64<<10)} }

func (s *sink) Write(p []byte) (int, error) {
	n, err := s.out.Write(p)
	s.size, s.err = s.size+int64(n), err
	return n, err
}

// put writes, and leaves a failure in err, and for Flush to report.
func (s *sink) put(parts ...[]byte) {
	for _, part := range parts {
		_, _ = s.Write(part)
	}
}

// Tell returns the number of bytes written.
func (s *sink) Tell() int64 { return s.size }

func (s *sink) Flush() error { return s.out.Flush() }
