// Package arrowout encodes the messages of Arrow's IPC format from plain buffers, with zstd.
//
// Arrow's own Go writer needs all of a batch as arrays, and sets up a new compressor of 16 MiB for
// each batch. Here a buffer is compressed while it is still in the processor's cache, and its memory
// can serve the next.
//
// Numbers of flatbuffer slots and types are those of Message.fbs in the Arrow format's specification.
package arrowout

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/klauspost/compress/zstd"
)

// PrefixSize is the size of what comes before a message's header.
const PrefixSize = 8

// Message is a schema, a dictionary or a record batch. The zero Message ends a stream.
type Message struct{ Header, Body []byte }

// Write writes the message behind its prefix.
func (m Message) Write(w io.Writer) error {
	prefix := binary.LittleEndian.AppendUint32([]byte{0xff, 0xff, 0xff, 0xff}, uint32(len(m.Header)))
	if _, err := w.Write(append(prefix, m.Header...)); err != nil {
		return err
	}
	_, err := w.Write(m.Body)
	return err
}

// Schema returns the first message of a stream. Dictionaries are numbered from 0, depth first.
func Schema(fields []arrow.Field) Message {
	var stream bytes.Buffer
	_ = ipc.NewWriter(&stream, ipc.WithSchema(arrow.NewSchema(fields, nil))).Close() // memory does not fail
	return Message{Header: stream.Bytes()[PrefixSize : stream.Len()-PrefixSize]}
}

// Builder takes the arrays of a batch depth first, each followed by its buffers. A message that it
// returns is valid until it is used again.
type Builder struct {
	encoder        *zstd.Encoder
	nodes, buffers [][2]int
	body           []byte
}

// NewBuilder returns an empty builder.
func NewBuilder() *Builder {
	// Only a wrong option could fail.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	return &Builder{encoder: encoder}
}

// Array begins an array. Its validity has a bit for each value, and is ignored if there are no nulls.
func (b *Builder) Array(length, nulls int, validity []byte) {
	b.nodes = append(b.nodes, [2]int{length, nulls})
	if nulls == 0 {
		validity = nil
	}
	b.Buffer(validity)
}

// Buffer adds a buffer to the array, and compresses it.
func (b *Builder) Buffer(data []byte) {
	b.CompressedBuffer(len(data), func(dst []byte) []byte { return b.encoder.EncodeAll(data, dst) })
}

// CompressedBuffer adds a buffer of the given size, for which compress appends a zstd frame.
func (b *Builder) CompressedBuffer(size int, compress func(dst []byte) []byte) {
	start := len(b.body)
	if size > 0 {
		b.body = compress(binary.LittleEndian.AppendUint64(b.body, uint64(size)))
	}
	b.endBuffer(start)
}

// PlainBuffer adds a buffer that a reader can use where it lies.
func (b *Builder) PlainBuffer(data []byte) {
	const notCompressed = 1<<64 - 1
	start := len(b.body)
	if len(data) > 0 {
		b.body = append(binary.LittleEndian.AppendUint64(b.body, notCompressed), data...)
	}
	b.endBuffer(start)
}

func (b *Builder) endBuffer(start int) {
	b.buffers = append(b.buffers, [2]int{start, len(b.body) - start})
	b.body = padded(b.body)
}

func padded(data []byte) []byte { return append(data, make([]byte, -len(data)&7)...) }

// Batch returns the arrays so far as a record batch.
func (b *Builder) Batch(rows int) Message {
	const recordBatch = 3
	flat := flatbuffers.NewBuilder(0)
	return b.message(flat, recordBatch, b.recordBatch(flat, rows))
}

// Dictionary returns the array so far as the values of a dictionary, in place of any earlier ones.
func (b *Builder) Dictionary(id, length int) Message {
	const dictionaryBatch = 2
	flat := flatbuffers.NewBuilder(0)
	values := b.recordBatch(flat, length)
	flat.StartObject(2)
	flat.PrependInt64Slot(0, int64(id), 0)
	flat.PrependUOffsetTSlot(1, values, 0)
	return b.message(flat, dictionaryBatch, flat.EndObject())
}

func (b *Builder) recordBatch(flat *flatbuffers.Builder, rows int) flatbuffers.UOffsetT {
	const codecZstd = 1
	nodes, buffers := pairs(flat, b.nodes), pairs(flat, b.buffers)
	flat.StartObject(1)
	flat.PrependInt8Slot(0, codecZstd, 0)
	compression := flat.EndObject()

	flat.StartObject(4)
	flat.PrependInt64Slot(0, int64(rows), 0)
	flat.PrependUOffsetTSlot(1, nodes, 0)
	flat.PrependUOffsetTSlot(2, buffers, 0)
	flat.PrependUOffsetTSlot(3, compression, 0)
	return flat.EndObject()
}

func (b *Builder) message(flat *flatbuffers.Builder, kind byte, content flatbuffers.UOffsetT) Message {
	flat.StartObject(4)
	flat.PrependInt16Slot(0, int16(ipc.MetadataV5), 0)
	flat.PrependByteSlot(1, kind, 0)
	flat.PrependUOffsetTSlot(2, content, 0)
	flat.PrependInt64Slot(3, int64(len(b.body)), 0)
	flat.Finish(flat.EndObject())
	m := Message{padded(flat.FinishedBytes()), b.body}
	b.nodes, b.buffers, b.body = b.nodes[:0], b.buffers[:0], b.body[:0]
	return m
}

// pairs builds a vector of structs that each hold two int64.
func pairs(flat *flatbuffers.Builder, all [][2]int) flatbuffers.UOffsetT {
	flat.StartVector(16, len(all), 8)
	for _, pair := range slices.Backward(all) {
		flat.PrependInt64(int64(pair[1]))
		flat.PrependInt64(int64(pair[0]))
	}
	return flat.EndVector(len(all))
}
