package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/spool"
	"github.com/stackmend/stackmend/samples"
)

// StandardInput is the path that stands for standard input.
const StandardInput = "-"

// Open makes the first pass over an input in one of the formats. Its errors, and those of the
// recording's chunks, begin with the path. The caller must close the recording.
func Open(ctx context.Context, path string, formats []ingest.Format, options ingest.Options) (*ingest.Recording, error) {
	in := &opening{name: path, options: options}
	if path == StandardInput {
		in.name = "standard input"
	}
	stop := context.AfterFunc(ctx, func() { in.canceled.Store(new(ctx.Err())) })
	recording, err := in.read(ctx, path, formats)
	if err == nil && recording.Close != nil {
		in.closers = append(in.closers, recording.Close)
	}
	stop()
	if ctx.Err() != nil {
		_ = in.close()
		return nil, ctx.Err()
	}
	if err != nil {
		_ = in.close()
		return nil, in.blame(err)
	}
	recording.Close = sync.OnceValue(in.close)
	for _, part := range append([]*ingest.Recording{recording}, recording.Joined...) {
		part.Source.Name, part.Chunks = path, in.blaming(part.Chunks)
	}
	return recording, nil
}

// opening is a file on its way to a format's reader.
type opening struct {
	name    string
	options ingest.Options
	closers []func() error
	// canceled is set if the context ends before the first pass does.
	canceled atomic.Pointer[error]
	// shortfall is the warning that not all of the file could be decompressed.
	shortfall string
}

func (in *opening) read(ctx context.Context, path string, formats []ingest.Format) (*ingest.Recording, error) {
	file, err := in.seekable(ctx, path, formats)
	if err != nil {
		return nil, err
	}
	content := unwrap(in.cancelable(file))
	defer content.close()
	format, err := recognize(content, formats)
	if err != nil {
		return nil, err
	}
	if content.wrapped {
		file, err = in.decompress(file, content)
		if err != nil {
			return nil, err
		}
	}
	recording, err := format.Read(in.cancelable(file), in.options)
	if err != nil {
		return nil, err
	}
	// The reader cannot know that it is the compressed file that ends too early.
	if in.shortfall != "" {
		last := recording
		if n := len(recording.Joined); n > 0 {
			last = recording.Joined[n-1]
		}
		last.Warnings = slices.DeleteFunc(last.Warnings, func(warning string) bool { return warning == last.CutOff })
		last.Warnings, last.CutOff = append(last.Warnings, in.shortfall), in.shortfall
	}
	return recording, nil
}

// seekable opens a regular file, and spools anything else.
func (in *opening) seekable(ctx context.Context, path string, formats []ingest.Format) (*ingest.File, error) {
	if path == StandardInput {
		return in.spoolStream(ctx, os.Stdin)
	}
	if main, ok := mainFileOf(path, formats); ok {
		path = main
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	in.closers = append(in.closers, file.Close)
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("this is a directory, and not one recording")
	case info.Mode().IsRegular():
		return &ingest.File{ReaderAt: file, Size: info.Size(), Path: path}, nil
	}
	return in.spoolStream(ctx, file)
}

func (in *opening) spoolStream(ctx context.Context, stream io.Reader) (*ingest.File, error) {
	source := interruptible(ctx, stream)
	defer source.Close()
	return in.spool(source)
}

// spool returns what it could read of source, also with an error.
func (in *opening) spool(source io.Reader) (*ingest.File, error) {
	copied := new(spool.Spool)
	in.closers = append(in.closers, copied.Close)
	_, err := io.Copy(copied, source)
	return copied.File(), err
}

func (in *opening) decompress(compressed *ingest.File, content io.Reader) (*ingest.File, error) {
	limit := spool.MaxDecompressedBytes(compressed.Size)
	file, err := in.spool(io.LimitReader(content, limit+1))
	file.Path = compressed.Path
	_, failedIO := errors.AsType[*fs.PathError](err)
	switch {
	case file.Size > limit:
		return nil, fmt.Errorf("decompresses to more than the limit of %d MiB for a file of its size", limit>>20)
	case err == nil || failedIO:
		return file, err
	case errors.Is(err, io.ErrUnexpectedEOF):
		in.shortfall = fmt.Sprintf("the compressed file is cut off; the whole records in its first %d bytes were read", file.Size)
		return file, nil
	}
	err = fmt.Errorf("offset %#x after decompression: the compressed data is damaged: %w", file.Size, err)
	if !in.options.KeepGoing {
		return nil, err
	}
	in.shortfall = err.Error() + "; read only what comes before, which may be wrong too"
	return file, nil
}

// blame puts the input's name before an error, and nowhere else in it.
func (in *opening) blame(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok && pathError.Path == in.name {
		err = pathError.Err
	}
	return fmt.Errorf("%s: %w", in.name, err)
}

// blaming puts the input's name before the errors of chunks, which may be nil.
func (in *opening) blaming(chunks iter.Seq[ingest.Chunk]) iter.Seq[ingest.Chunk] {
	return func(yield func(ingest.Chunk) bool) {
		if chunks == nil {
			return
		}
		for chunk := range chunks {
			blamed := func(batch *samples.Batch) (func(), error) {
				release, err := chunk(batch)
				if err != nil {
					err = in.blame(err)
				}
				return release, err
			}
			if !yield(blamed) {
				return
			}
		}
	}
}

func (in *opening) close() (err error) {
	for _, closer := range slices.Backward(in.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
