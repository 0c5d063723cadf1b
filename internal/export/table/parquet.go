package table

import (
	"encoding/binary"
	"io"

	"github.com/apache/arrow/go/v15/parquet"
	parquetcodec "github.com/apache/arrow/go/v15/parquet/compress"
	"github.com/apache/arrow/go/v15/parquet/metadata"
	"github.com/apache/arrow/go/v15/parquet/schema"
	"github.com/stackmend/stackmend/internal/export/tally"
)

const parquetMagic = "PAR1"

// parquetFile writes a row group for each chunk, with one data page for each field. The library
// does the schema and the footer. The pages are ours: its writers would hash every frame of every
// row, on one core, and set up a new compressor for every page.
type parquetFile struct {
	out     *sink
	columns []column
	footer  *metadata.FileMetaDataBuilder
}

// NewParquet returns a writer of that format.
func NewParquet(w io.Writer, o tally.Options) Writer {
	return newTableWriter(w, o, func(out *sink, columns []column) tableFile {
		root := schema.MustGroup(schema.NewGroupNode("schema", parquet.Repetitions.Required, tally.Map(columns, parquetNode), -1))
		properties := parquet.NewWriterProperties(parquet.WithCompression(parquetcodec.Codecs.Zstd))
		out.put([]byte(parquetMagic))
		return &parquetFile{
			out: out, columns: columns,
			footer: metadata.NewFileMetadataBuilder(schema.NewSchema(root), properties, nil),
		}
	})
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

// rowGroupEncoder makes a row group of each chunk.
type rowGroupEncoder struct {
	*pageEncoder
	file   *parquetFile
	chunk  *chunk
	fields []fieldPages
}

func (f *parquetFile) newEncoder() chunkEncoder {
	return &rowGroupEncoder{pageEncoder: newPageEncoder(), file: f}
}

func (e *rowGroupEncoder) begin(c *chunk) { e.chunk, e.fields = c, e.fields[:0] }

func (e *rowGroupEncoder) encode() {
	for _, column := range e.file.columns {
		e.fields = e.appendPages(e.fields, e.chunk, column)
	}
}

func (e *rowGroupEncoder) write() error {
	group := e.file.footer.AppendRowGroup()
	group.SetNumRows(len(e.chunk.rows))
	var size int64
	for _, pages := range e.fields {
		if err := e.file.writeField(group.NextColumnChunk(), pages); err != nil {
			return err
		}
		size += pages.size
	}
	return group.Finish(size, int16(e.chunk.number-1))
}

func (f *parquetFile) writeField(meta *metadata.ColumnChunkMetaDataBuilder, p fieldPages) error {
	info := metadata.ChunkMetaInfo{
		NumValues: int64(p.count), DataPageOffset: f.out.Tell() + int64(len(p.dictionary)), IndexPageOffset: -1,
		CompressedSize: int64(len(p.dictionary) + len(p.data)), UncompressedSize: p.size,
	}
	encodings := metadata.EncodingStats{DataEncodingStats: map[parquet.Encoding]int32{p.encoding(): 1}}
	if p.dictionary != nil {
		info.DictPageOffset, encodings.DictEncodingStats = f.out.Tell(), map[parquet.Encoding]int32{parquet.Encodings.Plain: 1}
	}
	f.out.put(p.dictionary, p.data)
	return meta.Finish(info, p.dictionary != nil, false, encodings, nil)
}

func (f *parquetFile) close() error {
	footer, err := f.footer.Finish()
	if err != nil {
		return err
	}
	start := f.out.Tell()
	if _, err := footer.WriteTo(f.out, nil); err != nil {
		return err
	}
	f.out.put(binary.LittleEndian.AppendUint32(nil, uint32(f.out.Tell()-start)), []byte(parquetMagic))
	return nil
}
