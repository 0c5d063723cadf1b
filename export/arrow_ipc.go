package export

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"
)

// ipcMessage is a schema, a dictionary or a record batch, as the library encodes it.
type ipcMessage struct{ header, body []byte }

// ipcStream has the library encode records, and collects its messages.
type ipcStream struct {
	writer *ipc.Writer
	schema ipcMessage
	// messages are those of the last record: its dictionaries if they are new, and its batch.
	messages []ipcMessage
	bodies   bytes.Buffer
}

func newIPCStream(schema *arrow.Schema, allocator memory.Allocator) *ipcStream {
	s := new(ipcStream)
	s.writer = ipc.NewWriterWithPayloadWriter(s, ipc.WithSchema(schema), ipc.WithZstd(), ipc.WithAllocator(allocator))
	return s
}

func (s *ipcStream) encode(record arrow.Record) error {
	s.messages = nil
	s.bodies.Reset()
	return s.writer.Write(record)
}

func (s *ipcStream) dictionaries() []ipcMessage { return s.messages[:len(s.messages)-1] }
func (s *ipcStream) batch() ipcMessage          { return s.messages[len(s.messages)-1] }

func (s *ipcStream) Start() error { return nil }
func (s *ipcStream) Close() error { return nil }

func (s *ipcStream) WritePayload(p ipc.Payload) error {
	meta := p.Meta()
	defer meta.Release()
	header := append(slices.Clone(meta.Bytes()), make([]byte, -meta.Len()&7)...)
	if s.schema.header == nil {
		s.schema.header = header
		return nil
	}
	start := s.bodies.Len()
	err := p.SerializeBody(&s.bodies)
	s.messages = append(s.messages, ipcMessage{header, s.bodies.Bytes()[start:]})
	return err
}

// ipcContainer lays messages out as an IPC file. The format lets a file's dictionaries follow the
// batches that use them, which is what allows it to stream; the library's file writer does not.
type ipcContainer struct {
	out     *sink
	batches []ipcBlock
}

// ipcBlock is where the footer says that a message lies.
type ipcBlock struct{ offset, headerSize, bodySize int64 }

func (c *ipcContainer) start(schema ipcMessage) {
	if c.out.Tell() == 0 {
		c.out.put(ipc.Magic, []byte{0, 0})
		c.put(schema)
	}
}

func (c *ipcContainer) put(m ipcMessage) ipcBlock {
	prefix := binary.LittleEndian.AppendUint32([]byte{0xff, 0xff, 0xff, 0xff}, uint32(len(m.header)))
	block := ipcBlock{c.out.Tell(), int64(len(prefix) + len(m.header)), int64(len(m.body))}
	c.out.put(prefix, m.header, m.body)
	return block
}

func (c *ipcContainer) addBatch(schema, batch ipcMessage) {
	c.start(schema)
	c.batches = append(c.batches, c.put(batch))
}

func (c *ipcContainer) close(schema ipcMessage, dictionaries []ipcMessage) {
	c.start(schema)
	footer := ipcFooter(schema, mapped(dictionaries, c.put), c.batches)
	c.put(ipcMessage{}) // the end of the stream
	c.out.put(footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), ipc.Magic)
}

// ipcFooter encodes the Footer table of Arrow's File.fbs.
func ipcFooter(schema ipcMessage, dictionaries, batches []ipcBlock) []byte {
	const versionSlot, schemaSlot, dictionariesSlot, batchesSlot = 0, 1, 2, 3
	b := flatbuffers.NewBuilder(len(schema.header))
	schemaAt, dictionariesAt, batchesAt := embedSchema(b, schema.header), blockVector(b, dictionaries), blockVector(b, batches)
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
