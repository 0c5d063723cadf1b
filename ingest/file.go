package ingest

import "io"

// File is an input's bytes: decompressed, and spooled if they came from a pipe. It stays open
// until its recording is closed.
type File struct {
	io.ReaderAt
	Size int64
	// Path is where the input lies, so that files beside it can be found. It is empty for a stream.
	Path string
}
