package repeats

import (
	"encoding/binary"
	"math/bits"

	"github.com/klauspost/compress/huff0"
)

// blockBytes is how much a block expands to. It leaves room for headers below the format's 128 KiB.
const blockBytes = 96 << 10

// block is what a zstd block has in common for all fields of one width.
type block struct {
	// fresh counts the items whose values are its literals.
	fresh int
	// sequences is its encoded "sequences section".
	sequences []byte
}

// AppendFrame appends a zstd frame that expands to values[item] for each item, as little-endian integers
// of 4 or 8 bytes.
func (f *Finder) AppendFrame(dst []byte, values []uint64, width int) []byte {
	if f.plans[width] == nil {
		f.plans[width] = plan(f.steps, width)
	}
	blocks, fresh := f.plans[width], f.fresh
	dst = appendFrameHeader(dst, len(f.items)*width)
	for i, b := range blocks {
		const headerBytes, compressedBlock = 3, 2
		start := len(dst)
		dst = f.coder.appendLiterals(append(dst, 0, 0, 0), values, fresh[:b.fresh], width)
		dst, fresh = append(dst, b.sequences...), fresh[b.fresh:]
		header := (len(dst)-start-headerBytes)<<3 | compressedBlock<<1
		if isLast := i == len(blocks)-1; isLast {
			header |= 1
		}
		dst[start], dst[start+1], dst[start+2] = byte(header), byte(header>>8), byte(header>>16)
	}
	return dst
}

// appendFrameHeader states the size, and a window that holds all of it.
func appendFrameHeader(dst []byte, size int) []byte {
	const magic, sizeInFourBytes, leastWindowLog = "\x28\xb5\x2f\xfd", 2 << 6, 10
	windowLog := bits.Len(uint(max(size, 128<<10) - 1))
	dst = append(append(dst, magic...), sizeInFourBytes, byte(windowLog-leastWindowLog)<<3)
	return binary.LittleEndian.AppendUint32(dst, uint32(size))
}

// plan cuts steps into blocks. A block's last new items need no sequence.
func plan(steps []step, width int) (blocks []block) {
	var sequences []sequence
	fresh, room := 0, blockBytes/width
	for _, s := range steps {
		for s.fresh+s.copied > 0 {
			if room == 0 {
				blocks = append(blocks, block{fresh, encodeSequences(sequences)})
				sequences, fresh, room = sequences[:0], 0, blockBytes/width
			}
			part := step{fresh: min(s.fresh, room), distance: s.distance}
			part.copied = min(s.copied, room-part.fresh)
			if part.copied > 0 {
				sequences = append(sequences, sequence{part.fresh * width, part.copied * width, part.distance * width})
			}
			fresh += part.fresh
			room -= part.fresh + part.copied
			s.fresh, s.copied = s.fresh-part.fresh, s.copied-part.copied
		}
	}
	return append(blocks, block{fresh, encodeSequences(sequences)})
}

// literalCoder writes the "literals section" of blocks.
type literalCoder struct {
	plain   []byte
	huffman huff0.Scratch
}

func (c *literalCoder) appendLiterals(dst []byte, values []uint64, items []uint32, width int) []byte {
	const raw, huffman, longestSizes = 0, 2, 3 << 2
	c.plain = c.plain[:0]
	for _, item := range items {
		c.plain = binary.LittleEndian.AppendUint64(c.plain, values[item])[:len(c.plain)+width]
	}
	c.huffman.Reuse = huff0.ReusePolicyNone
	coded, _, err := huff0.Compress4X(c.plain, &c.huffman)
	if err != nil { // too few to gain anything, or all the same
		header := uint32(raw | longestSizes | len(c.plain)<<4)
		return append(binary.LittleEndian.AppendUint32(dst, header)[:len(dst)+3], c.plain...)
	}
	header := huffman | longestSizes | uint64(len(c.plain))<<4 | uint64(len(coded))<<22
	return append(binary.LittleEndian.AppendUint64(dst, header)[:len(dst)+5], coded...)
}
