package table

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow/go/v15/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/stackmend/stackmend/internal/arrowout"
)

// ipcContainer lays messages out as an IPC file. The format lets a file's dictionaries follow the
// batches that use them, which is what allows it to stream; the library's file writer does not.
type ipcContainer struct {
	out                   *sink
	schema                arrowout.Message
	dictionaries, batches []ipcBlock
}

// ipcBlock is where the footer says that a message lies.
type ipcBlock struct{ offset, headerSize, bodySize int64 }

func newIPCContainer(out *sink, schema arrowout.Message) *ipcContainer {
	c := &ipcContainer{out: out, schema: schema}
	out.put(ipc.Magic, []byte{0, 0})
	c.put(schema)
	return c
}

func (c *ipcContainer) put(m arrowout.Message) ipcBlock {
	block := ipcBlock{c.out.Tell(), int64(arrowout.PrefixSize + len(m.Header)), int64(len(m.Body))}
	_ = m.Write(c.out) // the sink keeps a failure
	return block
}

func (c *ipcContainer) addBatch(m arrowout.Message) { c.batches = append(c.batches, c.put(m)) }

func (c *ipcContainer) addDictionary(m arrowout.Message) {
	c.dictionaries = append(c.dictionaries, c.put(m))
}

func (c *ipcContainer) close() {
	c.put(arrowout.Message{})
	footer := ipcFooter(c.schema, c.dictionaries, c.batches)
	c.out.put(footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), ipc.Magic)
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
