package pointers

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/stackmend/stackmend/samples"
)

const (
	wordSize = 8
	// A frame record is the caller's fp, and then the return address.
	frameRecordSize = 2 * wordSize
	// stackReach is how far above sp a word still counts as pointing into the stack.
	stackReach = 1 << 20
	// withheldExit replaces the data with which the sampler's walk left the stack. It differs from
	// other data, so that an unwinder can still tell whether it has come to the same place.
	withheldExit = 3
)

// IntoStack reports whether a word points into the stack whose top is at sp.
func IntoStack(word, sp uint64) bool { return word-sp < stackReach }

// IsCanonical reports whether a word could be an address at all: its top 16 bits are all alike.
func IsCanonical(word uint64) bool { return word>>48 == 0 || word>>48 == 0xffff }

// Filter takes the program's data out of samples. It belongs to one goroutine.
type Filter struct {
	Arch samples.Arch
	// Shorten also drops the end of a stack copy, as far as the chain says all that it could.
	Shorten bool
	// Kept lists the user code addresses that the latest sample still holds, some more than once.
	Kept []uint64

	sample *samples.Sample
	code   *Code
	// records holds the offsets in the copy of the chain's frame records, in ascending order.
	records []int
	// exit is the value of fp with which the chain leaves the copy, and keptExit what becomes of it.
	exit, keptExit uint64
}

// Apply filters a sample's chain and registers in place, and appends its new stack bytes to arena.
func (f *Filter) Apply(s *samples.Sample, code *Code, arena []byte) []byte {
	f.sample, f.code, f.Kept = s, code, f.Kept[:0]
	f.followChain()
	size := len(s.StackBytes) &^ (wordSize - 1)
	if f.Shorten {
		size = f.neededSize(size)
	}
	start := len(arena)
	arena = slices.Grow(arena, size)[:start+size]
	f.copyPointers(arena[start:], s.StackBytes)
	s.StackBytes = arena[start:]

	for i, address := range s.Chain {
		switch {
		case address.Mode != samples.User || address.Kind == samples.Named:
		case address.Kind == samples.Exact: // the processor was there
			f.Kept = append(f.Kept, address.Raw)
		case !f.keepsAsCode(address.Raw):
			s.Chain[i].Raw = min(address.Raw, samples.Withheld)
		}
	}
	s.FP, s.LR, s.Marker = f.filter(s.FP), f.filter(s.LR), f.filter(s.Marker)
	f.filterRegisters()
	return arena
}

// filter returns a word, or what stands in for it.
func (f *Filter) filter(word uint64) uint64 {
	switch {
	case IntoStack(word, f.sample.SP) || f.keepsAsCode(word):
		return word
	case word == f.exit:
		return f.keptExit
	}
	return min(word, samples.Withheld)
}

// copyPointers fills kept with the first words of stack.
func (f *Filter) copyPointers(kept, stack []byte) {
	sp, code, exit := f.sample.SP, f.code, f.exit
	if exit <= samples.Withheld { // it needs no care, and would match too often
		exit = sp
	}
	for ; len(kept) >= wordSize && len(stack) >= wordSize; kept, stack = kept[wordSize:], stack[wordSize:] {
		word := binary.LittleEndian.Uint64(stack)
		// What a word is cannot be predicted, so the common cases are decided without a branch.
		result := min(word, samples.Withheld)
		if IntoStack(word, sp) {
			result = word
		}
		if code.mayContain(word) || word == exit {
			result = f.filter(word)
		}
		binary.LittleEndian.PutUint64(kept, result)
	}
}

// filterRegisters drops the general registers that hold no pointer.
func (f *Filter) filterRegisters() {
	s := f.sample
	all, kept := s.Registers, samples.Registers{Values: s.Registers.Values[:0]}
	for _, value := range all.Values {
		register := uint64(1) << bits.TrailingZeros64(all.Mask)
		all.Mask &^= register
		if value > withheldExit && f.filter(value) == value {
			kept.Mask |= register
			kept.Values = append(kept.Values, value)
		}
	}
	s.Registers = kept
}

// followChain retraces the sampler's walk for as long as it stays in the copy.
func (f *Filter) followChain() {
	s := f.sample
	f.records, f.exit = f.records[:0], s.FP
	size, lowest := uint64(len(s.StackBytes)), uint64(0)
	for _, caller := range s.Chain {
		if caller.Mode != samples.User || caller.Kind != samples.Return {
			continue
		}
		at := f.exit - s.SP
		isInCopy := at >= lowest && at < size && size-at >= frameRecordSize && at%wordSize == 0
		if !isInCopy || !f.isSameAddress(f.word(int(at)+wordSize), caller.Raw) {
			// A return address behind the exit shows it to be a frame record on another stack.
			if _, ok := f.codeAddress(caller.Raw); ok {
				f.keptExit = f.exit
				return
			}
			break
		}
		f.records = append(f.records, int(at))
		f.exit, lowest = f.word(int(at)), at+frameRecordSize
	}
	f.keptExit = withheldExit
	if f.exit <= samples.Withheld {
		f.keptExit = f.exit
	}
}

func (f *Filter) word(offset int) uint64 {
	return binary.LittleEndian.Uint64(f.sample.StackBytes[offset:])
}

// neededSize returns how much of the copy, up to end, tells something that the chain does not. That
// is all up to the frame record after the last return address which the chain lacks.
func (f *Filter) neededSize(end int) int {
	size := 0
	for _, record := range slices.Backward(f.records) {
		if last := f.afterLastCode(record+frameRecordSize, end); last > 0 {
			return max(size, last)
		}
		size, end = record+frameRecordSize, record+wordSize
	}
	return max(size, f.afterLastCode(0, end), min(end, frameRecordSize))
}

// afterLastCode returns the offset after the last code address in a part of the copy, or 0.
func (f *Filter) afterLastCode(start, end int) int {
	for stack, code := f.sample.StackBytes, f.code; end-wordSize >= start; end -= wordSize {
		word := binary.LittleEndian.Uint64(stack[end-wordSize:])
		if !code.mayContain(word) {
			continue
		}
		if _, ok := f.codeAddress(word); ok {
			return end
		}
	}
	return 0
}

// keepsAsCode reports whether a word points at code, and notes it if so.
func (f *Filter) keepsAsCode(word uint64) bool {
	address, ok := f.codeAddress(word)
	if ok {
		f.Kept = append(f.Kept, address)
	}
	return ok
}

// ARM64AddressBits lists the sizes that user addresses have on arm64, largest first. The bits above
// may hold a return address's authentication code, and no recording says how many those are.
var ARM64AddressBits = [...]int{52, 48, 47, 42, 39}

// codeAddress returns the code that a word points at, if any.
func (f *Filter) codeAddress(word uint64) (address uint64, ok bool) {
	if f.Arch != samples.ARM64 {
		return word, f.code.Contains(word)
	}
	for _, size := range ARM64AddressBits {
		if address := word & (1<<size - 1); f.code.Contains(address) {
			return address, true
		}
	}
	return 0, false
}

// isSameAddress compares a word of the stack with a chain's, which has no authentication code.
func (f *Filter) isSameAddress(word, caller uint64) bool {
	const fewestBits = 39
	return word == caller || f.Arch == samples.ARM64 && (word^caller)&(1<<fewestBits-1) == 0
}
