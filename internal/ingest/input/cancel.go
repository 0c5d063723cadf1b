package input

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/stackmend/stackmend/ingest"
)

// cancelable is a file whose reads fail once its context is done. A reader takes a file in pieces,
// so this stops the first pass of any format soon.
type cancelable struct {
	file *ingest.File
	err  *atomic.Pointer[error]
}

// cancelable ties a file to the context of [Open].
func (in *opening) cancelable(file *ingest.File) *ingest.File {
	tied := *file
	tied.ReaderAt = cancelable{file, &in.canceled}
	return &tied
}

func (c cancelable) ReadAt(p []byte, offset int64) (int, error) {
	if err := c.err.Load(); err != nil {
		return 0, *err
	}
	return c.file.ReadAt(p, offset)
}

func (c cancelable) View(offset, size int64) (data []byte, release func(), err error) {
	if err := c.err.Load(); err != nil {
		return nil, nil, *err
	}
	return c.file.View(offset, size)
}

// interruptible returns a reader of a stream that fails once the context is done, even while the
// stream has nothing to say. The caller must close it.
func interruptible(ctx context.Context, stream io.Reader) io.ReadCloser {
	r, w := io.Pipe()
	stop := context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		_, err := io.Copy(w, stream)
		w.CloseWithError(err)
	}()
	return r
}
