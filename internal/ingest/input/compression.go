package input

import (
	"compress/bzip2"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
)

// compression is a wrapper that any input may come in.
type compression struct {
	extension string
	magics    []string
	// open returns the decompressed bytes, as an [io.Closer] if they must be closed.
	open func(io.Reader) (io.Reader, error)
}

var compressions = []compression{
	{".gz", []string{"\x1f\x8b"}, func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }},
	{".zst", []string{"\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"}, openZstd}, // a frame, or pzstd's skippable one
	{".xz", []string{"\xfd7zXZ\x00"}, func(r io.Reader) (io.Reader, error) { return xz.NewReader(r) }},
	{".bz2", []string{"BZh"}, func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }},
	{".lz4", []string{"\x04\x22\x4d\x18"}, func(r io.Reader) (io.Reader, error) { return lz4.NewReader(r), nil }},
}

func openZstd(r io.Reader) (io.Reader, error) {
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

func compressionOf(head []byte) (compression, bool) {
	for _, c := range compressions {
		if hasPrefix(head, c.magics...) {
			return c, true
		}
	}
	return compression{}, false
}

// decompressedName takes the extension of a compressor off a file's name.
func decompressedName(path string) string {
	for _, c := range compressions {
		if name, ok := strings.CutSuffix(path, c.extension); ok {
			return name
		}
	}
	return path
}
