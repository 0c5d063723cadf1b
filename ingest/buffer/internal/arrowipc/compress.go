package arrowipc

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/klauspost/compress/zstd"
)

// Compressor writes the messages of Arrow's writer as an IPC stream with zstd buffers. That
// writer's own option sets up a new encoder of 16 MiB for every batch, which would be most of what
// a recorder costs.
type Compressor struct {
	out     io.Writer
	encoder *zstd.Encoder
	plain   bytes.Buffer
	body    []byte
}

// NewCompressor returns the destination for [ipc.NewWriterWithPayloadWriter].
func NewCompressor(out io.Writer) *Compressor {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	return &Compressor{out: out, encoder: encoder}
}

// Start does nothing: a stream begins with its first message.
func (c *Compressor) Start() error { return nil }

// Close ends the stream.
func (c *Compressor) Close() error {
	_, err := io.WriteString(c.out, endOfStream)
	return err
}

// WritePayload writes a message, in one piece.
func (c *Compressor) WritePayload(p ipc.Payload) error {
	meta := p.Meta()
	defer meta.Release()
	c.plain.Reset()
	if err := p.SerializeBody(&c.plain); err != nil {
		return err
	}
	metadata := meta.Bytes()
	c.body = c.body[:0]
	if message := rootTable(metadata); message.uint8(1) != schemaMessage {
		metadata = c.compress(message)
	}
	metadata = padded(slices.Clone(metadata))
	_, err := c.out.Write(slices.Concat([]byte(continuation), binary.LittleEndian.AppendUint32(nil, uint32(len(metadata))), metadata, c.body))
	return err
}

func padded(data []byte) []byte { return append(data, make([]byte, -len(data)&7)...) }

// compress fills the body, and returns the Message that describes it.
func (c *Compressor) compress(message table) []byte {
	b, kind, plain := flatbuffers.NewBuilder(len(message.Bytes)), message.uint8(1), message.table(2)
	var header flatbuffers.UOffsetT
	if kind == dictionaryMessage {
		values := c.compressBatch(b, plain.table(1))
		b.StartObject(2)
		b.PrependInt64Slot(0, plain.int64(0), 0) // the id
		b.PrependUOffsetTSlot(1, values, 0)
		header = b.EndObject()
	} else {
		header = c.compressBatch(b, plain)
	}
	b.StartObject(4)
	b.PrependInt16Slot(0, int16(message.int16(0, 0)), 0) // the version
	b.PrependByteSlot(1, byte(kind), 0)
	b.PrependUOffsetTSlot(2, header, 0)
	b.PrependInt64Slot(3, int64(len(c.body)), 0)
	b.Finish(b.EndObject())
	return b.FinishedBytes()
}

// compressBatch appends each buffer to the body, behind its plain size, and builds the RecordBatch.
func (c *Compressor) compressBatch(b *flatbuffers.Builder, batch table) flatbuffers.UOffsetT {
	const codecZstd = 1
	var places []byte
	for plain := batch.vector(2, 16); len(plain) > 0; {
		data, start := cut(c.plain.Bytes(), next(&plain), next(&plain)), len(c.body)
		if len(data) > 0 {
			c.body = c.encoder.EncodeAll(data, binary.LittleEndian.AppendUint64(c.body, uint64(len(data))))
		}
		places = binary.LittleEndian.AppendUint64(places, uint64(start))
		places = binary.LittleEndian.AppendUint64(places, uint64(len(c.body)-start))
		c.body = padded(c.body)
	}
	nodes, buffers := pairs(b, batch.vector(1, 16)), pairs(b, places)
	b.StartObject(1)
	b.PrependInt8Slot(0, codecZstd, 0)
	compression := b.EndObject()

	b.StartObject(4)
	b.PrependInt64Slot(0, batch.int64(0), 0) // the rows
	b.PrependUOffsetTSlot(1, nodes, 0)
	b.PrependUOffsetTSlot(2, buffers, 0)
	b.PrependUOffsetTSlot(3, compression, 0)
	return b.EndObject()
}

// pairs builds a vector of structs that each hold two int64.
func pairs(b *flatbuffers.Builder, data []byte) flatbuffers.UOffsetT {
	b.StartVector(16, len(data)/16, 8)
	for _, octet := range slices.Backward(data) {
		b.PlaceByte(octet)
	}
	return b.EndVector(len(data) / 16)
}
