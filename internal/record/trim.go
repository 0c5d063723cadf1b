package record

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"sort"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
)

const (
	wordSize = 8
	// A frame record is the caller's fp, and then the return address.
	frameRecordSize = 2 * wordSize
	// blank replaces a word of data other than zero, which may end a stack. It is no address.
	blank = 1
	// stackReach is how far above sp a word still counts as pointing into the stack.
	stackReach = 128 << 10
)

// trimmer reduces a sample's stack copy and registers to what an unwinder can use:
//
//   - A word stays only if it points at code or into the stack. That drops the program's data,
//     secrets included, and makes the rest compress well.
//   - The copy ends with the frame record that follows the last return address which the chain
//     lacks. From there on, the chain says all that the stack could.
type trimmer struct {
	code codeRanges
	// addressMask takes arm64's authentication code off a return address.
	addressMask uint64
	// seen gathers the code addresses that the trimmed samples hold.
	seen map[uint64]struct{}

	sample *samples.Sample
	// records holds the offsets in the copy of the chain's frame records, in ascending order.
	records []int
	// exit is the value of fp with which the chain leaves the copy.
	exit uint64
}

func newTrimmer(arch samples.Arch) *trimmer {
	t := &trimmer{addressMask: math.MaxUint64, seen: map[uint64]struct{}{}}
	if arch == samples.ARM64 {
		t.addressMask = 1<<48 - 1
	}
	return t
}

// trim changes a sample, appending its new stack bytes to arena.
func (t *trimmer) trim(s *samples.Sample, arena []byte) []byte {
	t.sample = s
	for _, address := range s.Chain {
		if address.Mode == samples.Kernel {
			t.seen[address.Raw] = struct{}{}
		} else {
			t.isCode(address.Raw)
		}
	}
	t.followChain()
	t.trimRegisters()

	start, size := len(arena), t.neededSize()
	arena = slices.Grow(arena, size)[:start+size]
	t.copyPointers(arena[start:], s.StackBytes)
	s.StackBytes = arena[start:]
	return arena
}

// copyPointers fills kept with the first words of stack, of which it blanks the data.
func (t *trimmer) copyPointers(kept, stack []byte) {
	for at := 0; at+wordSize <= len(kept); at += wordSize {
		word := binary.LittleEndian.Uint64(stack[at:])
		if isPointer := t.leadsIntoStack(word) || t.code.mayContain(word) && t.isCode(word); !isPointer {
			word = min(word, blank)
		}
		binary.LittleEndian.PutUint64(kept[at:], word)
	}
}

func (t *trimmer) word(offset int) uint64 {
	return binary.LittleEndian.Uint64(t.sample.StackBytes[offset:])
}

// followChain retraces the kernel's walk for as long as it stays in the copy.
func (t *trimmer) followChain() {
	s := t.sample
	t.records, t.exit = t.records[:0], s.FP
	size, lowest := uint64(len(s.StackBytes)), uint64(0)
	for _, caller := range s.Chain {
		if caller.Mode != samples.User || caller.Kind != samples.Return {
			continue
		}
		at := t.exit - s.SP
		if at < lowest || at >= size || size-at < frameRecordSize || at%wordSize != 0 ||
			(t.word(int(at)+wordSize)^caller.Raw)&t.addressMask != 0 {
			return
		}
		t.records, t.exit, lowest = append(t.records, int(at)), t.word(int(at)), at+frameRecordSize
	}
}

// neededSize returns how much of the copy tells something that the chain does not.
func (t *trimmer) neededSize() int {
	stack := t.sample.StackBytes
	size, end := 0, len(stack)&^(wordSize-1)
	for _, record := range slices.Backward(t.records) {
		if last := t.afterLastCode(stack[record+frameRecordSize : end]); last > 0 {
			return max(size, record+frameRecordSize+last)
		}
		size, end = record+frameRecordSize, record+wordSize
	}
	return max(size, t.afterLastCode(stack[:end]), min(end, frameRecordSize))
}

// afterLastCode returns the offset after the last code address among words, or 0.
func (t *trimmer) afterLastCode(words []byte) int {
	for end := len(words); end >= wordSize; end -= wordSize {
		if word := binary.LittleEndian.Uint64(words[end-wordSize:]); t.code.mayContain(word) && t.isCode(word) {
			return end
		}
	}
	return 0
}

func (t *trimmer) leadsIntoStack(word uint64) bool {
	return word-t.sample.SP < stackReach || word == t.exit
}

// isCode reports whether a word may be a return address, and notes those that may.
func (t *trimmer) isCode(word uint64) bool {
	address := word & t.addressMask
	_, isCode := t.seen[address]
	if !isCode && t.code.contains(address) {
		t.seen[address], isCode = struct{}{}, true
	}
	return isCode
}

func (t *trimmer) trimRegisters() {
	s := t.sample
	all, kept := s.Registers, samples.Registers{Values: s.Registers.Values[:0]}
	for _, value := range all.Values {
		register := uint64(1) << bits.TrailingZeros64(all.Mask)
		if all.Mask &^= register; t.leadsIntoStack(value) || t.isCode(value) {
			kept.Mask, kept.Values = kept.Mask|register, append(kept.Values, value)
		}
	}
	s.Registers = kept
	t.isCode(s.LR)
}

// codeRanges is the set of addresses at which any of the processes has ever had code.
type codeRanges struct {
	// ranges are sorted, and apart.
	ranges []addressRange
	// hints has a bit for each granule of memory, modulo their number.
	hints [1 << 16 / 64]uint64
}

// addressRange includes its end, to which a last instruction that is a call returns.
type addressRange struct{ start, end uint64 }

const granuleBits = 18

// mayContain rules out most words at a glance. It ignores their top bits.
func (c *codeRanges) mayContain(word uint64) bool {
	granule := uint16(word >> granuleBits)
	return c.hints[granule/64]>>(granule%64)&1 != 0
}

func (c *codeRanges) contains(address uint64) bool {
	i := sort.Search(len(c.ranges), func(i int) bool { return c.ranges[i].end >= address })
	return i < len(c.ranges) && c.ranges[i].start <= address
}

func (c *codeRanges) add(mappings []codeindex.Mapping) {
	if len(mappings) == 0 {
		return
	}
	for _, m := range mappings {
		r := addressRange{m.Start, m.Start + m.Size}
		c.ranges = append(c.ranges, r)
		for i := range min(r.end>>granuleBits-r.start>>granuleBits+1, 1<<16) {
			granule := uint16(r.start>>granuleBits + i)
			c.hints[granule/64] |= 1 << (granule % 64)
		}
	}
	slices.SortFunc(c.ranges, func(a, b addressRange) int { return cmp.Compare(a.start, b.start) })
	merged := c.ranges[:1]
	for _, r := range c.ranges[1:] {
		if last := &merged[len(merged)-1]; r.start <= last.end {
			last.end = max(last.end, r.end)
		} else {
			merged = append(merged, r)
		}
	}
	c.ranges = merged
}

// addresses is a sorted set.
type addresses []uint64

// touch reports whether any address lies in a range, or returns to its end.
func (a addresses) touch(start, size uint64) bool {
	i, _ := slices.BinarySearch(a, start)
	return i < len(a) && a[i]-start <= size
}
