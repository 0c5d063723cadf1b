package table

import (
	"cmp"
	"encoding/binary"
	"io"

	"github.com/apache/arrow/go/v15/parquet"
	parquetcodec "github.com/apache/arrow/go/v15/parquet/compress"
	"github.com/apache/arrow/go/v15/parquet/metadata"
	"github.com/apache/arrow/go/v15/parquet/schema"
	"github.com/stackmend/stackmend/internal/export/tally"
)

const parquetMagic = "PAR1"

// NewParquet returns a writer of a Parquet file.
func NewParquet(w io.Writer, o tally.Options) Writer {
	return newWriter(o, func(columns []column) format {
		root := schema.MustGroup(schema.NewGroupNode("schema", parquet.Repetitions.Required, tally.Map(columns, parquetNode), -1))
		properties := parquet.NewWriterProperties(parquet.WithCompression(parquetcodec.Codecs.Zstd))
		f := &parquetFile{out: newSink(w), columns: columns, footer: metadata.NewFileMetadataBuilder(schema.NewSchema(root), properties, nil)}
		f.out.put([]byte(parquetMagic))
		return f
	})
}

// parquetFile writes a row group for each segment, in which each field has a page for each chunk. The
// library does the schema and the footer. The pages are ours: its writers would hash every frame of every
// row, on one core, and set up a new compressor for every page.
type parquetFile struct {
	out     *sink
	columns []column
	footer  *metadata.FileMetaDataBuilder
	groups  int

	// rows and fields are those of the row group that is not yet written.
	rows   int
	fields []columnChunk
	// pages makes the dictionary pages.
	pages pageWriter
}

// columnChunk is a field's part of a row group.
type columnChunk struct {
	// last is the field's vector in the last chunk. It has the whole dictionary.
	last  vector
	pages [][]byte
	// size is that of the pages before compression.
	size  int64
	stats statistics
}

func (*parquetFile) coding(_ column, f field) coding {
	if f.from == fromRows || f.kind == flagKind {
		return plain
	}
	return segmentDictionary
}

func parquetNode(c column) schema.Node {
	members, once := tally.Map(c.fields, parquetLeaf), parquet.Repetitions.Required
	switch c.shape {
	case frameList:
		return schema.Must(schema.ListOfWithName(c.name, schema.Must(schema.NewGroupNode("element", once, members, -1)), once, -1))
	case labelMap:
		return schema.Must(schema.MapOf(c.name, members[0], members[1], once, -1))
	}
	return members[0]
}

func parquetLeaf(f field) schema.Node {
	repetition := parquet.Repetitions.Required
	if f.optional {
		repetition = parquet.Repetitions.Optional
	}
	switch f.kind {
	case textKind:
		return schema.Must(schema.NewPrimitiveNodeLogical(f.name, repetition, schema.StringLogicalType{}, parquet.Types.ByteArray, -1, -1))
	case unsignedKind:
		return schema.Must(schema.NewPrimitiveNodeLogical(f.name, repetition, schema.NewIntLogicalType(64, false), parquet.Types.Int64, -1, -1))
	case flagKind:
		return schema.NewBooleanNode(f.name, repetition, -1)
	}
	return schema.NewInt64Node(f.name, repetition, -1)
}

// pageEncoder makes a page of each field of a chunk.
type pageEncoder struct {
	file   *parquetFile
	writer pageWriter
	filler vectorFiller
	chunk  *chunk
	pages  []page
}

func (f *parquetFile) newEncoder() chunkEncoder { return &pageEncoder{file: f} }

func (e *pageEncoder) encode(c *chunk, vectors [][]vector) {
	e.chunk, e.pages = c, e.pages[:0]
	e.writer.forget()
	for i, col := range e.file.columns {
		e.writer.beginColumn(col.shape, c)
		for _, v := range vectors[i] {
			e.filler.fill(&v, c)
			e.pages = append(e.pages, e.writer.dataPage(&v))
		}
	}
}

func (e *pageEncoder) write() error {
	f := e.file
	if e.chunk.beginsSegment {
		if err := f.writeRowGroup(); err != nil {
			return err
		}
		f.fields = make([]columnChunk, len(e.pages))
	}
	f.rows += len(e.chunk.rows)
	for i, p := range e.pages {
		f.fields[i].add(p)
	}
	return f.out.err
}

func (c *columnChunk) add(p page) {
	c.last, c.pages = p.of, append(c.pages, p.bytes)
	c.size += p.size
	c.stats.add(p.stats, p.of.kind)
}

func (f *parquetFile) writeRowGroup() error {
	if f.rows == 0 {
		return nil
	}
	group := f.footer.AppendRowGroup()
	group.SetNumRows(f.rows)
	f.pages.forget()
	var size int64
	for i := range f.fields {
		if err := f.writeColumnChunk(group.NextColumnChunk(), &f.fields[i]); err != nil {
			return err
		}
		size += f.fields[i].size
	}
	f.rows = 0
	f.groups++
	return group.Finish(size, int16(f.groups-1))
}

func (f *parquetFile) writeColumnChunk(meta *metadata.ColumnChunkMetaDataBuilder, c *columnChunk) error {
	start, hasDictionary := f.out.Tell(), c.last.coding != plain
	info := metadata.ChunkMetaInfo{NumValues: c.stats.count, IndexPageOffset: -1}
	encodings := metadata.EncodingStats{DataEncodingStats: map[parquet.Encoding]int32{c.last.encoding(): int32(len(c.pages))}}
	if hasDictionary {
		dictionary := f.pages.dictionaryPage(&c.last)
		f.out.put(dictionary.bytes)
		c.size += dictionary.size
		c.stats.add(dictionary.stats, c.last.kind)
		info.DictPageOffset, encodings.DictEncodingStats = start, map[parquet.Encoding]int32{parquet.Encodings.Plain: 1}
	}
	info.DataPageOffset = f.out.Tell()
	f.out.put(c.pages...)
	info.CompressedSize, info.UncompressedSize = f.out.Tell()-start, c.size
	meta.SetStats(c.stats.encoded(c.last.kind))
	return meta.Finish(info, hasDictionary, false, encodings, nil)
}

func (f *parquetFile) close([][]*coder) error {
	if err := f.writeRowGroup(); err != nil {
		return err
	}
	footer, err := f.footer.Finish()
	if err != nil {
		return err
	}
	start := f.out.Tell()
	if _, err := footer.WriteTo(f.out, nil); err != nil {
		return cmp.Or(f.out.err, err)
	}
	f.out.put(binary.LittleEndian.AppendUint32(nil, uint32(f.out.Tell()-start)), []byte(parquetMagic))
	return f.out.Flush()
}
