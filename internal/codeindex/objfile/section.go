package objfile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/debuginfo"
)

// section returns the contents of a section, which are empty if it is absent or cannot be read.
func (im *image) section(name string) debuginfo.Section {
	s := im.Section(name)
	if s == nil {
		// Before sections had a flag for it, compression changed the name.
		data := im.named(strings.Replace(name, ".debug", ".zdebug", 1))
		if len(data) < 12 || string(data[:4]) != "ZLIB" {
			return plain(nil)
		}
		return newInflating(elf.COMPRESS_ZLIB, data[12:], binary.BigEndian.Uint64(data[4:]))
	}
	return im.uncompressed(s)
}

// uncompressed returns the contents of a section, which may be nil.
func (im *image) uncompressed(s *elf.Section) debuginfo.Section {
	data, headerSize := im.contents(s), 3*im.wordSize()
	if s == nil || s.Flags&elf.SHF_COMPRESSED == 0 {
		return plain(data)
	}
	if len(data) < headerSize {
		return plain(nil)
	}
	return newInflating(elf.CompressionType(im.ByteOrder.Uint32(data)), data[headerSize:], s.Size)
}

type plain []byte

func (p plain) Prefix(uint64) []byte { return p }
func (p plain) Size() uint64         { return uint64(len(p)) }

// inflating is a compressed section, inflated only as far as it has been read.
type inflating struct {
	size uint64
	// ready is the inflated part. Readers of it do not wait for one who needs more.
	ready atomic.Pointer[[]byte]

	mutex  sync.Mutex
	stream func() io.Reader
	ended  bool
	// room is how much to allocate at first. The declared size is believed only as far as is usual.
	room uint64
}

const (
	usualRatio  = 16
	maxRatio    = 1032 // the most that deflate can reach
	inflateStep = 32 << 10
)

func newInflating(kind elf.CompressionType, compressed []byte, size uint64) *inflating {
	s := &inflating{size: min(size, maxRatio*uint64(len(compressed)))}
	s.room = min(s.size, usualRatio*uint64(len(compressed)))
	s.ready.Store(new([]byte))
	s.stream = sync.OnceValue(func() io.Reader {
		const zlibHeaderSize = 2 // the checksum at the stream's end is seldom reached
		if kind == elf.COMPRESS_ZLIB && len(compressed) > zlibHeaderSize {
			return flate.NewReader(bytes.NewReader(compressed[zlibHeaderSize:]))
		}
		if r, err := zstd.NewReader(bytes.NewReader(compressed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20)); err == nil {
			return r
		}
		return bytes.NewReader(nil)
	})
	return s
}

func (s *inflating) Size() uint64 { return s.size }

func (s *inflating) Prefix(n uint64) []byte {
	for {
		data := *s.ready.Load()
		if uint64(len(data)) >= min(n, s.size) {
			return data
		}
		if !s.inflateBeyond(len(data)) {
			return *s.ready.Load()
		}
	}
}

// inflateBeyond takes one step, unless another goroutine has, and reports whether more may follow.
func (s *inflating) inflateBeyond(have int) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	data := *s.ready.Load()
	if len(data) > have || s.ended {
		return !s.ended
	}
	if data == nil {
		data = make([]byte, 0, s.room)
	}
	step := int(min(inflateStep, s.size-uint64(have)))
	data = slices.Grow(data, step)
	n := guarded(func() int {
		n, _ := io.ReadFull(s.stream(), data[have:have+step])
		return n
	})
	data, s.ended = data[:have+n], n < step
	s.ready.Store(&data)
	return !s.ended
}

// readAhead inflates a small section on another core. Nearly every profile needs most of the C
// library's, which would else take longer than all the rest of a small run.
func (l *Library) readAhead(s debuginfo.Section) {
	const small = 8 << 20
	if s.Size() > small || runtime.GOMAXPROCS(0) == 1 {
		return
	}
	l.background.Go(func() {
		for n := uint64(0); n < s.Size() && !l.closed.Load(); n += inflateStep {
			s.Prefix(n)
		}
	})
}
