package table

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow/go/v15/parquet"
	"github.com/klauspost/compress/zstd"
	"github.com/stackmend/stackmend/internal/memo"
)

// page is a page of a field, ready to be written.
type page struct {
	of    vector
	bytes []byte
	// size is that of the page before compression.
	size  int64
	stats statistics
}

func (v *vector) encoding() parquet.Encoding {
	if v.coding == plain {
		return parquet.Encodings.Plain
	}
	return parquet.Encodings.RLEDict
}

// pageWriter makes pages, and keeps its memory from one to the next. Its zero value is ready.
//
// A page's levels and values are each a zstd frame of their own. All fields of a list have the same
// repetition levels, and many have the same nulls or indexes, so such a part is compressed only once.
type pageWriter struct {
	zstd *zstd.Encoder
	// compressed has the frames so far by the hash of their content.
	compressed map[uint64][]byte
	// parts and size are those of the current page.
	parts [][]byte
	size  int

	// These describe the current column.
	shape       shape
	lists       lists
	repetitions []byte
	levelCount  int

	levels, validity, values, scratch []byte
	present                           []uint32
	words                             []uint64
	short                             []uint16
	long                              []uint32
}

// forget frees the parts that were compressed so far.
func (w *pageWriter) forget() { w.compressed = map[uint64][]byte{} }

func (w *pageWriter) beginColumn(s shape, c *chunk) {
	w.shape, w.levelCount = s, len(c.rows)
	if s != scalar {
		w.lists = c.listsOf(s)
		w.repetitions, w.levelCount = repetitionLevels(w.repetitions, w.lists)
	}
}

// dataPage returns a page of version 1: repetition levels, definition levels, values.
func (w *pageWriter) dataPage(v *vector) page {
	if w.shape != scalar {
		w.addPart(w.repetitions)
	}
	items := w.addDefinitionLevels(v)
	p := page{of: *v, stats: statistics{count: int64(w.levelCount), nulls: int64(w.levelCount - len(items))}}
	switch {
	case v.coding != plain:
		w.addIndexes(v, items)
	case v.kind == flagKind:
		w.values = appendBits(w.values[:0], v.codes, items)
		w.addPart(w.values)
		p.stats.includeNumbers(v.codes, v.kind)
	default:
		w.addPart(memo.Bytes(gather(&w.words, v.codes, items)))
		p.stats.includeNumbers(w.words, v.kind)
	}
	levels := int(parquet.Encodings.RLE)
	w.finish(&p, dataPage, w.levelCount, int(v.encoding()), levels, levels)
	return p
}

// addDefinitionLevels returns the items that have a value.
func (w *pageWriter) addDefinitionLevels(v *vector) (present []uint32) {
	inList := w.shape != scalar
	switch {
	case !v.optional && !inList:
		return v.items
	case !v.optional:
		w.levels, present = listLevels(w.levels, w.lists), v.items
	case v.nulls == 0:
		w.levels, present = uniformLevels(w.levels, len(v.items), bit(inList)+1), v.items
	case v.nulls == len(v.codes):
		w.levels = uniformLevels(w.levels, len(v.items), bit(inList))
	default:
		w.validity = appendBits(w.validity[:0], v.present, v.items)
		w.levels, present = optionalLevels(w.levels, w.validity, len(v.items), inList), w.withoutNulls(v)
	}
	w.addPart(w.levels)
	return present
}

func (w *pageWriter) withoutNulls(v *vector) []uint32 {
	kept, isPresent, count := resized(&w.present, len(v.items)), v.present, 0
	for _, item := range v.items {
		kept[count] = item
		count += int(isPresent[item])
	}
	return kept[:count]
}

// addIndexes packs the items' places in the dictionary to whole bytes, so that a stack is the same
// bytes wherever it recurs, and zstd finds it.
func (w *pageWriter) addIndexes(v *vector, items []uint32) {
	var indexes []byte
	var width int
	switch size := len(v.dictionary); {
	case size <= 1 || len(items) == 0:
		w.addPart(appendRepeatedRun([]byte{8}, len(items), 0))
		return
	case size <= 1<<8:
		indexes, width = gather(&w.validity, v.codes, items), 1
	case size <= 1<<16:
		indexes, width = memo.Bytes(gather(&w.short, v.codes, items)), 2
	default:
		indexes, width = memo.Bytes(gather(&w.long, v.codes, items)), 4
	}
	w.values = append(appendPackedRunHeader(append(w.values[:0], byte(8*width)), len(items)), indexes...)
	w.values = append(w.values, make([]byte, width*(-len(items)&7))...)
	w.addPart(w.values)
}

func (w *pageWriter) dictionaryPage(v *vector) (p page) {
	w.values = w.values[:0]
	for _, value := range v.dictionary {
		p.stats.include(value, v.kind)
		if v.kind == textKind {
			w.values = append(binary.LittleEndian.AppendUint32(w.values, uint32(len(value.text))), value.text...)
		} else {
			w.values = binary.LittleEndian.AppendUint64(w.values, value.number)
		}
	}
	w.addPart(w.values)
	w.finish(&p, dictionaryPage, len(v.dictionary), int(parquet.Encodings.Plain))
	return p
}

func (w *pageWriter) addPart(content []byte) {
	if w.zstd == nil { // only a wrong option could fail
		w.zstd, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
	}
	if len(content) == 0 && len(w.parts) > 0 {
		return
	}
	key := memo.Hash(content)
	if w.compressed[key] == nil {
		w.scratch = w.zstd.EncodeAll(content, w.scratch[:0])
		w.compressed[key] = bytes.Clone(w.scratch)
	}
	w.parts = append(w.parts, w.compressed[key])
	w.size += len(content)
}

// pageKind has a page's type, and the field of PageHeader that describes it, from parquet.thrift.
type pageKind struct{ pageType, field byte }

var dataPage, dictionaryPage = pageKind{0, 5}, pageKind{2, 7}

// finish puts the parts behind a header in Thrift's compact protocol. The details are the first fields
// of the kind's own header.
func (w *pageWriter) finish(p *page, kind pageKind, details ...int) {
	const nextInt32, structure, stop = 1<<4 | 5, 12, 0
	appendFields := func(header []byte, values ...int) []byte {
		for _, value := range values {
			header = binary.AppendVarint(append(header, nextInt32), int64(value))
		}
		return header
	}
	compressedSize := 0
	for _, part := range w.parts {
		compressedSize += len(part)
	}
	header := appendFields(nil, int(kind.pageType), w.size, compressedSize)
	header = append(appendFields(append(header, (kind.field-3)<<4|structure), details...), stop, stop)
	p.bytes, p.size = slices.Concat(append([][]byte{header}, w.parts...)...), int64(len(header)+w.size)
	w.parts, w.size = w.parts[:0], 0
}
