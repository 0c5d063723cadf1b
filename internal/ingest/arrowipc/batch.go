package arrowipc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/spool"
)

// Batch is a record batch whose body has not been read.
type Batch struct {
	// Offset is where its message begins in the file.
	Offset int64
	Rows   int
	// Size is that of its body in the file.
	Size int64

	file         *ingest.File
	root         *Field
	header       table
	body         int64
	dictionaries map[int64][]dictionaryPart
}

// dictionaryPart is a dictionary batch, which holds the values from start up to end.
type dictionaryPart struct {
	start, end int
	load       func() (*Column, error)
}

// Load returns a struct of the batch's columns, which is valid until release is called.
func (b *Batch) Load() (columns *Column, release func(), err error) {
	body, releaseBody, err := b.file.View(b.body, b.Size)
	if err != nil {
		return nil, nil, err
	}
	memory := arenas.Get().(*arena)
	release = func() {
		releaseBody()
		memory.reset()
		arenas.Put(memory)
	}
	columns, err = b.load(body, memory)
	if err != nil {
		release()
		return nil, nil, err
	}
	return columns, release, nil
}

// arena holds the decompressed buffers of one batch after another, and soon grows to fit them.
type arena struct {
	bytes []byte
	used  int
}

var arenas = sync.Pool{New: func() any { return new(arena) }}

func (a *arena) allocate(size int) []byte {
	a.used += size
	if a.used > len(a.bytes) {
		return make([]byte, size)
	}
	return cut(a.bytes, a.used-size, size)
}

func (a *arena) reset() {
	if a.used > len(a.bytes) {
		a.bytes = make([]byte, a.used+a.used/8)
	}
	a.used = 0
}

// loadValues returns the one column of a dictionary batch, in memory of its own.
func (b *Batch) loadValues() (*Column, error) {
	body := make([]byte, b.Size)
	if n, err := b.file.ReadAt(body, b.body); n < len(body) {
		return nil, err
	}
	columns, err := b.load(body, new(arena))
	if err != nil {
		return nil, fmt.Errorf("dictionary at offset %#x: %w", b.Offset, err)
	}
	return columns.Children[0], nil
}

func (b *Batch) load(body []byte, memory *arena) (columns *Column, err error) {
	err = Guard(func() error {
		l := loader{
			Batch: b, body: body, memory: memory, allowance: spool.MaxDecompressedBytes(b.Size),
			nodes: b.header.vector(1, 16), buffers: b.header.vector(2, 16), viewCounts: b.header.vector(4, 8),
		}
		columns = &Column{Field: b.root, length: b.Rows}
		for _, f := range b.root.children {
			columns.Children = append(columns.Children, l.column(f, true))
		}
		if len(l.nodes) > 0 || len(l.buffers) > 0 {
			return errDamaged
		}
		return nil
	})
	return columns, err
}

// loader walks a batch's flat lists of nodes and buffers in the schema's order.
type loader struct {
	*Batch
	body                       []byte
	nodes, buffers, viewCounts []byte
	memory                     *arena
	// allowance is how many more bytes may be decompressed.
	allowance int64
}

// next takes an int64 from a list.
func next(list *[]byte) int {
	n := load(*list, 0, 8)
	*list = (*list)[8:]
	return int(n)
}

// column returns nil, and decompresses nothing, for a column that is not needed or all null.
func (l *loader) column(f *Field, needed bool) *Column {
	c := &Column{Field: f, length: next(&l.nodes)}
	nulls, count := next(&l.nodes), f.buffers
	needed = needed && f.layout != allNull && (nulls != c.length || nulls == 0)
	if f.layout == stringViews {
		dataBuffers := next(&l.viewCounts)
		must(dataBuffers >= 0 && dataBuffers <= len(l.buffers))
		count += dataBuffers
	}
	for i := range count {
		switch buffer, offset := l.buffer(needed && f.isReadable() && (i > 0 || nulls != 0)); i {
		case 0:
			c.validity = buffer
		case 1:
			c.values = buffer
		default:
			c.data, c.dataOffset = append(c.data, buffer), offset
		}
	}
	if f.layout == dictionaryIndices {
		c.parts = l.dictionaries[f.dictionary]
	} else {
		for _, child := range f.children {
			c.Children = append(c.Children, l.column(child, needed))
		}
	}
	if !needed {
		return nil
	}
	return c
}

// isReadable is false for a union, whose first buffer is no validity bitmap.
func (f *Field) isReadable() bool { return f.layout != childrenOnly || f.Kind == Struct }

// buffer also returns where the data lies in the file, or 0 if it was compressed.
func (l *loader) buffer(needed bool) (data []byte, offset int64) {
	start := next(&l.buffers)
	data, offset = cut(l.body, start, next(&l.buffers)), l.Batch.body+int64(start)
	compression := l.header.table(3)
	switch {
	case !needed || len(data) == 0:
		return nil, 0
	case !compression.exists():
		return data, offset
	}
	size := next(&data)
	if size == -1 {
		return data, offset + 8
	}
	l.allowance -= int64(size)
	if size < 0 || l.allowance < 0 {
		panic(failure{errors.New("the batch decompresses to more than the limit for its size")})
	}
	plain, err := l.decompress(compression.uint8(0), data, size)
	if err != nil || len(plain) != size {
		panic(failure{fmt.Errorf("%w: a buffer does not decompress", errDamaged)})
	}
	return plain[:size:size], 0
}

var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
	return decoder
})

func (l *loader) decompress(codec int, data []byte, size int) ([]byte, error) {
	const (
		lz4Frame = 0
		// Neither codec expands its input more than this.
		maxRatio = 1 << 15
		// slack lets zstd copy in wide strides.
		slack = 16
	)
	if size/maxRatio > len(data) {
		return nil, errDamaged
	}
	plain := l.memory.allocate(size + slack)
	if codec != lz4Frame {
		return zstdDecoder().DecodeAll(data, plain[:0])
	}
	// Asking for more than there is makes the reader reach the checksum.
	n, err := io.ReadFull(lz4.NewReader(bytes.NewReader(data)), plain[:size+1])
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = nil
	}
	return plain[:n], err
}
