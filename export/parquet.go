package export

import (
	"encoding/binary"
	"io"

	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/apache/arrow/go/v15/parquet"
	parquetcodec "github.com/apache/arrow/go/v15/parquet/compress"
	"github.com/apache/arrow/go/v15/parquet/file"
	"github.com/apache/arrow/go/v15/parquet/metadata"
	"github.com/apache/arrow/go/v15/parquet/schema"
)

const parquetMagic = "PAR1"

// parquetFile writes a row group for each chunk, with one data page for each field. The library
// does the schema, the page headers and the footer. The pages are ours: its column writers would
// hash every frame of every row, on one core.
type parquetFile struct {
	out     *sink
	columns []column
	footer  *metadata.FileMetaDataBuilder
}

func newParquet(w io.Writer, o Options) Writer {
	return newTableWriter(w, o, func(out *sink, columns []column) tableFile {
		root := schema.MustGroup(schema.NewGroupNode("schema", parquet.Repetitions.Required, mapped(columns, parquetNode), -1))
		properties := parquet.NewWriterProperties(parquet.WithCompression(parquetcodec.Codecs.Zstd))
		out.put([]byte(parquetMagic))
		return &parquetFile{
			out: out, columns: columns,
			footer: metadata.NewFileMetadataBuilder(schema.NewSchema(root), properties, nil),
		}
	})
}

func parquetNode(c column) schema.Node {
	members, once := mapped(c.fields, parquetLeaf), parquet.Repetitions.Required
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
	file  *parquetFile
	chunk *chunk
	pages []page
}

func (f *parquetFile) newEncoder() chunkEncoder {
	return &rowGroupEncoder{pageEncoder: newPageEncoder(), file: f}
}

func (e *rowGroupEncoder) begin(c *chunk) func() error {
	e.chunk, e.pages = c, e.pages[:0]
	return func() error {
		for _, column := range e.file.columns {
			e.pages = e.appendPages(e.pages, c, column)
		}
		return nil
	}
}

func (e *rowGroupEncoder) write() error {
	group := e.file.footer.AppendRowGroup()
	group.SetNumRows(len(e.chunk.rows))
	size := 0
	for _, p := range e.pages {
		if err := e.file.writeField(group.NextColumnChunk(), p); err != nil {
			return err
		}
		size += len(p.dictionary) + p.size
	}
	return group.Finish(int64(size), int16(e.chunk.number-1))
}

func (f *parquetFile) writeField(meta *metadata.ColumnChunkMetaDataBuilder, p page) error {
	const zstdLevel = 1
	pages, err := file.NewPageWriter(f.out, parquetcodec.Codecs.Zstd, zstdLevel, meta, -1, -1, memory.DefaultAllocator, false, nil, nil)
	if err != nil {
		return err
	}
	encoding, hasDictionary := parquet.Encodings.Plain, p.dictionaryCount > 0
	if hasDictionary {
		if _, err := pages.WriteDictionaryPage(file.NewDictionaryPage(memory.NewBufferBytes(p.dictionary), int32(p.dictionaryCount), encoding)); err != nil {
			return err
		}
		encoding = parquet.Encodings.RLEDict
	}
	levels := parquet.Encodings.RLE
	if _, err := pages.WriteDataPage(file.NewDataPageV1(memory.NewBufferBytes(p.compressed), int32(p.count), encoding, levels, levels, int32(p.size))); err != nil {
		return err
	}
	return pages.Close(hasDictionary, false)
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
