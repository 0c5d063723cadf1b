package table

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/stackmend/stackmend/internal/arrowout"
	"github.com/stackmend/stackmend/internal/export/repeats"
	"github.com/stackmend/stackmend/internal/export/tally"
)

// NewArrow returns a writer of an Arrow IPC file.
func NewArrow(w io.Writer, o tally.Options) Writer {
	return newWriter(o, func(columns []column) format {
		f := &arrowFile{arrowLayout: arrowLayout{columns}, out: newSink(w)}
		f.schema = arrowout.Schema(f.fields())
		f.out.put(ipc.Magic, []byte{0, 0})
		f.put(f.schema)
		return f
	})
}

// arrowFile lays messages out as an IPC file. The format lets a file's dictionaries follow the
// batches that use them, which is what allows it to stream; the library's file writer does not.
type arrowFile struct {
	arrowLayout
	out     *sink
	schema  arrowout.Message
	batches []ipcBlock
}

// ipcBlock is where the footer says that a message lies.
type ipcBlock struct{ offset, headerSize, bodySize int64 }

func (f *arrowFile) put(m arrowout.Message) ipcBlock {
	block := ipcBlock{f.out.Tell(), int64(arrowout.PrefixSize + len(m.Header)), int64(len(m.Body))}
	_ = m.Write(f.out) // the sink keeps a failure
	return block
}

func (f *arrowFile) close(coders [][]*coder) error {
	e := f.newBatchEncoder()
	var dictionaries []ipcBlock
	for _, c := range slices.Concat(coders...) {
		if c.coding == fileDictionary {
			e.maker.addDictionary(c.dictionary.Values)
			dictionaries = append(dictionaries, f.put(e.Dictionary(len(dictionaries), len(c.dictionary.Values))))
		}
	}
	f.put(arrowout.Message{})
	footer := ipcFooter(f.schema, dictionaries, f.batches)
	f.out.put(footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), ipc.Magic)
	return f.out.Flush()
}

// batchEncoder makes a record batch of each chunk.
type batchEncoder struct {
	*arrowout.Builder
	file     *arrowFile
	maker    arrayMaker
	gatherer gatherer
	// frames knows where the chunk's frames repeat.
	frames repeats.Finder
	rows   int
}

func (f *arrowFile) newEncoder() chunkEncoder { return f.newBatchEncoder() }

func (f *arrowFile) newBatchEncoder() *batchEncoder {
	e := &batchEncoder{Builder: arrowout.NewBuilder(), file: f}
	e.maker.arraySink = e
	return e
}

func (e *batchEncoder) gathered(v *vector, width int) {
	isConstant := len(v.dictionary) == 1 // so it repeats far more than the frames do
	if v.from != fromEntries || isConstant {
		e.Buffer(e.gatherer.bytesOf(v.codes, v.items, width))
		return
	}
	e.CompressedBuffer(len(v.items)*width, func(dst []byte) []byte { return e.frames.AppendFrame(dst, v.codes, width) })
}

func (e *batchEncoder) encode(c *chunk, vectors [][]vector) {
	e.rows = len(c.rows)
	e.frames.Find(c.frames.items, c.frames.offsets)
	e.maker.addChunk(e.file.columns, c, vectors)
}

func (e *batchEncoder) write() error {
	e.file.batches = append(e.file.batches, e.file.put(e.Batch(e.rows)))
	return e.file.out.err
}

// ipcFooter encodes the Footer table of Arrow's File.fbs.
func ipcFooter(schema arrowout.Message, dictionaries, batches []ipcBlock) []byte {
	const versionSlot, schemaSlot, dictionariesSlot, batchesSlot = 0, 1, 2, 3
	b := flatbuffers.NewBuilder(len(schema.Header))
	schemaAt, dictionariesAt, batchesAt := embedSchema(b, schema.Header), blockVector(b, dictionaries), blockVector(b, batches)
	b.StartObject(batchesSlot + 1)
	b.PrependUOffsetTSlot(batchesSlot, batchesAt, 0)
	b.PrependUOffsetTSlot(dictionariesSlot, dictionariesAt, 0)
	b.PrependUOffsetTSlot(schemaSlot, schemaAt, 0)
	b.PrependInt16Slot(versionSlot, int16(ipc.MetadataV5), 0)
	b.Finish(b.EndObject())
	return b.FinishedBytes()
}

// embedSchema copies a schema's message whole, which relative offsets allow, and returns where its
// Schema table has landed.
func embedSchema(b *flatbuffers.Builder, header []byte) flatbuffers.UOffsetT {
	const contentEntry = 8 // of Message.header in the vtable
	message := flatbuffers.Table{Bytes: header, Pos: flatbuffers.GetUOffsetT(header)}
	var schema flatbuffers.Table
	message.Union(&schema, flatbuffers.UOffsetT(message.Offset(contentEntry)))
	b.Prep(8, len(header))
	return b.CreateByteVector(header) - flatbuffers.SizeUOffsetT - schema.Pos
}

func blockVector(b *flatbuffers.Builder, blocks []ipcBlock) flatbuffers.UOffsetT {
	b.StartVector(24, len(blocks), 8)
	for _, block := range slices.Backward(blocks) {
		b.PrependInt64(block.bodySize)
		b.PrependInt64(block.headerSize) // an int32 and its padding
		b.PrependInt64(block.offset)
	}
	return b.EndVector(len(blocks))
}
