package ingest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/stackmend/stackmend/samples"
)

// StandardInput is the path that stands for standard input.
const StandardInput = "-"

// CutOff is part of the one warning that a reader gives for a file that ends too early.
const CutOff = "cut off"

// Open makes the first pass over an input in one of the formats. Its errors, and those of the
// recording's chunks, begin with the path. The caller must close the recording.
func Open(path string, formats []Format, options Options) (*Recording, error) {
	in := &input{name: path, options: options}
	if path == StandardInput {
		in.name = "standard input"
	}
	recording, err := in.read(path, formats)
	if err != nil {
		_ = in.close()
		return nil, in.blame(err)
	}
	recording.Source.Name = path
	if recording.Close != nil {
		in.closers = append(in.closers, recording.Close)
	}
	recording.Close = sync.OnceValue(in.close)
	chunks := recording.Chunks
	recording.Chunks = func(yield func(Chunk) bool) {
		if chunks == nil {
			return
		}
		for chunk := range chunks {
			if !yield(in.blaming(chunk)) {
				return
			}
		}
	}
	return recording, nil
}

// input is a file on its way to a format's reader.
type input struct {
	name    string
	options Options
	closers []func() error
	// shortfall is the warning that not all of the file could be decompressed.
	shortfall string
}

func (in *input) read(path string, formats []Format) (*Recording, error) {
	file, err := in.seekable(path, formats)
	if err != nil {
		return nil, err
	}
	content := unwrap(file)
	defer content.close()
	format, err := recognize(content, formats)
	if err != nil {
		return nil, err
	}
	if content.wrapped {
		if file, err = in.decompress(file, content); err != nil {
			return nil, err
		}
	}
	recording, err := format.Read(file, in.options)
	if err != nil {
		return nil, err
	}
	saysCutOff := func(warning string) bool { return strings.Contains(warning, CutOff) }
	if in.shortfall != "" {
		recording.Warnings = append(slices.DeleteFunc(recording.Warnings, saysCutOff), in.shortfall)
	}
	return recording, nil
}

// seekable opens a regular file, and spools anything else.
func (in *input) seekable(path string, formats []Format) (*File, error) {
	if path == StandardInput {
		return in.spool(os.Stdin)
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
		return &File{ReaderAt: file, Size: info.Size(), Path: path}, nil
	}
	return in.spool(file)
}

// spool returns what it could read of source, also with an error.
func (in *input) spool(source io.Reader) (*File, error) {
	spool := new(Spool)
	in.closers = append(in.closers, spool.Close)
	_, err := io.Copy(spool, source)
	return spool.File(), err
}

func (in *input) decompress(compressed *File, content io.Reader) (*File, error) {
	limit := MaxDecompressedBytes(compressed.Size)
	file, err := in.spool(io.LimitReader(content, limit+1))
	file.Path = compressed.Path
	_, failedIO := errors.AsType[*fs.PathError](err)
	switch {
	case file.Size > limit:
		return nil, fmt.Errorf("decompresses to more than the limit of %d MiB for a file of its size", limit>>20)
	case err == nil || failedIO:
		return file, err
	case errors.Is(err, io.ErrUnexpectedEOF):
		in.shortfall = fmt.Sprintf("the compressed file is %s; the whole records in its first %d bytes were read", CutOff, file.Size)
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
func (in *input) blame(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok && pathError.Path == in.name {
		err = pathError.Err
	}
	return fmt.Errorf("%s: %w", in.name, err)
}

func (in *input) blaming(chunk Chunk) Chunk {
	return func(batch *samples.Batch) (func(), error) {
		release, err := chunk(batch)
		if err != nil {
			err = in.blame(err)
		}
		return release, err
	}
}

func (in *input) close() (err error) {
	for _, closer := range slices.Backward(in.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
