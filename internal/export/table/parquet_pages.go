package table

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/apache/arrow/go/v15/parquet"
	"github.com/klauspost/compress/zstd"
	"github.com/stackmend/stackmend/internal/export/tally"
)

// fieldPages hold a field's values in one row group, ready to be written.
type fieldPages struct {
	// dictionary may be nil. data is a page of version 1: repetition levels, definition levels and
	// values, compressed together.
	dictionary, data []byte
	// count includes nulls and empty lists, and size is that of both pages before compression.
	count int
	size  int64
}

func (p *fieldPages) encoding() parquet.Encoding {
	if p.dictionary != nil {
		return parquet.Encodings.RLEDict
	}
	return parquet.Encodings.Plain
}

// pageEncoder keeps its memory from one chunk to the next.
type pageEncoder struct {
	zstd                       *zstd.Encoder
	cells                      []cell
	distinct                   tally.Numbering[cell]
	present                    []uint32
	content, plain, compressed []byte
}

func newPageEncoder() *pageEncoder {
	// Only a wrong option could fail.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20))
	return &pageEncoder{zstd: encoder}
}

// appendPages appends the pages of each field of a column.
func (e *pageEncoder) appendPages(pages []fieldPages, c *chunk, col column) []fieldPages {
	numbers := firstNumbers(len(c.rows) + 1)
	rows := lists{numbers, numbers[:len(c.rows)]}
	var repetitions []byte
	if col.shape != scalar {
		rows = c.listsOf(col.shape)
		repetitions = repetitionLevels(rows)
	}
	for _, f := range col.fields {
		e.cells, e.content = f.cells(e.cells[:0], c), append(e.content[:0], repetitions...)
		p := fieldPages{count: len(rows.items)}
		present := rows.items
		if col.shape != scalar || f.optional {
			p.count, present = e.appendDefinitionLevels(rows, col.shape != scalar, f.optional)
		}
		switch {
		case f.kind == flagKind:
			e.content = appendBits(e.content, e.cells, present, cell.isSet)
		case len(present) > 0 && (f.kind == textKind || col.shape != scalar):
			count := e.appendIndexes(f.kind, present)
			p.dictionary = e.page(&p, dictionaryPage, e.plain, count, int(parquet.Encodings.Plain))
		default:
			for _, item := range present {
				e.content = appendPlain(e.content, f.kind, e.cells[item])
			}
		}
		levels := int(parquet.Encodings.RLE)
		p.data = e.page(&p, dataPage, e.content, p.count, int(p.encoding()), levels, levels)
		pages = append(pages, p)
	}
	return pages
}

// pageKind has a page's type, and the field of PageHeader that describes it, from parquet.thrift.
type pageKind struct{ pageType, field byte }

var dataPage, dictionaryPage = pageKind{0, 5}, pageKind{2, 7}

// page returns content compressed, behind its header in Thrift's compact protocol. The details are
// the first fields of the kind's own header.
func (e *pageEncoder) page(of *fieldPages, kind pageKind, content []byte, details ...int) []byte {
	const nextInt32, structure, stop = 1<<4 | 5, 12, 0
	appendFields := func(header []byte, values ...int) []byte {
		for _, value := range values {
			header = binary.AppendVarint(append(header, nextInt32), int64(value))
		}
		return header
	}
	e.compressed = e.zstd.EncodeAll(content, e.compressed[:0])
	header := appendFields(nil, int(kind.pageType), len(content), len(e.compressed))
	header = append(appendFields(append(header, (kind.field-3)<<4|structure), details...), stop, stop)
	of.size += int64(len(header) + len(content))
	return append(header, e.compressed...)
}

// repetitionLevels mark the first item of each row with 0, and the others with 1.
func repetitionLevels(rows lists) []byte {
	levels := beginLevels(nil)
	for i, end := range rows.offsets[1:] {
		levels.add(0, 1)
		if length := end - rows.offsets[i]; length > 1 {
			levels.add(1, int(length-1))
		}
	}
	return levels.end()
}

// appendDefinitionLevels says how much of each value exists: its list's item, and then the value
// itself. It returns the number of levels, and the items that have a value.
func (e *pageEncoder) appendDefinitionLevels(rows lists, inList, optional bool) (count int, present []uint32) {
	nullLevel, fullLevel := bit(inList), bit(inList)+bit(optional)
	levelOf := tally.Map(e.cells, func(c cell) byte { return nullLevel + bit(optional && c.present) })
	isUniform := !slices.ContainsFunc(levelOf, func(level byte) bool { return level != levelOf[0] })
	levels := beginLevels(e.content)
	present = slices.Grow(e.present[:0], len(rows.items))[:len(rows.items)]
	kept := 0
	for i, end := range rows.offsets[1:] {
		items := rows.items[rows.offsets[i]:end]
		if count += max(len(items), 1); len(items) == 0 {
			levels.add(0, 1)
		}
		if isUniform && len(items) > 0 {
			levels.add(levelOf[0], len(items))
			continue
		}
		for _, item := range items {
			level := levelOf[item]
			levels.add(level, 1)
			present[kept] = item
			kept += int(bit(level == fullLevel))
		}
	}
	e.content, e.present = levels.end(), present
	if isUniform && slices.Contains(levelOf, fullLevel) {
		return count, rows.items
	}
	return count, present[:kept]
}

// appendIndexes appends the items' places in a dictionary, which it leaves in e.plain, and returns
// its length. The places are bit-packed to whole bytes, so that a stack is the same bytes wherever
// it recurs, and zstd finds it.
func (e *pageEncoder) appendIndexes(k kind, items []uint32) int {
	values := &e.distinct
	values.Reset()
	indexes := dictionaryIndexes(values, e.cells)
	e.plain = e.plain[:0]
	for _, value := range values.Values {
		e.plain = appendPlain(e.plain, k, value)
	}
	width, groupsOfEight := (bits.Len(uint(len(values.Values)))+7)/8, (len(items)+7)/8
	content := binary.AppendUvarint(append(e.content, byte(8*width)), uint64(groupsOfEight)<<1|1)
	content = slices.Grow(content, width*len(items)+4)
	for _, item := range items {
		content = binary.LittleEndian.AppendUint32(content, indexes[item])[:len(content)+width]
	}
	e.content = append(content, make([]byte, width*(8*groupsOfEight-len(items)))...)
	return len(values.Values)
}

func appendPlain(dst []byte, k kind, c cell) []byte {
	if k == textKind {
		return append(binary.LittleEndian.AppendUint32(dst, uint32(len(c.text))), c.text...)
	}
	return binary.LittleEndian.AppendUint64(dst, c.number)
}

// levelRuns appends levels as the runs of Parquet's RLE encoding, behind their size.
type levelRuns struct {
	encoded       []byte
	start, length int
	level         byte
}

func beginLevels(dst []byte) levelRuns {
	return levelRuns{encoded: append(dst, 0, 0, 0, 0), start: len(dst)}
}

func (r *levelRuns) add(level byte, count int) {
	if level != r.level {
		r.endRun(level)
	}
	r.length += count
}

func (r *levelRuns) endRun(next byte) {
	if r.length > 0 {
		r.encoded = append(binary.AppendUvarint(r.encoded, uint64(r.length)<<1), r.level)
	}
	r.level, r.length = next, 0
}

func (r *levelRuns) end() []byte {
	r.endRun(0)
	binary.LittleEndian.PutUint32(r.encoded[r.start:], uint32(len(r.encoded)-r.start-4))
	return r.encoded
}
