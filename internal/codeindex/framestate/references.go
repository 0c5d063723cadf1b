package framestate

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/stackmend/stackmend/samples"
)

// AddressesTaken returns the fixed addresses that the code puts into registers.
func (c Code) AddressesTaken() (addresses []uint64) {
	m := machineOf(c.Arch)
	if m == nil || len(c.Bytes) > maxCodeSize {
		return nil
	}
	code := m.sweep(nil, c.Bytes, c.Start)
	for i := range code {
		if s := code[i].steps[0]; s.action == move {
			if address, ok := code[:i+1].constant(s); ok {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}

// The scans below go through a binary's whole code, far too much to decode. On x86-64 they match
// bytes, and so also yield a few addresses that no instruction names. The caller keeps those that
// are the start of a function, or a slot of the GOT.

// ScanAddresses yields the fixed addresses that code puts into a register, or loads one from.
// Absolute says that the code is not position-independent, so that any constant may be an address.
func ScanAddresses(arch samples.Arch, code []byte, start uint64, absolute bool, yield func(address uint64)) {
	if arch == samples.ARM64 {
		scanAddressesARM64(code, start, yield)
		return
	}
	const lea, mov, ripRelative = 0x8d, 0x8b, 0x05
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for i := 0; i+6 <= len(code); i++ {
		// Pass over eight bytes at a time while none is like these opcodes and has such an operand.
		for ; i+9+6 <= len(code); i += 8 {
			opcodes, operands := binary.LittleEndian.Uint64(code[i:]), binary.LittleEndian.Uint64(code[i+1:])
			differences := (opcodes^lea*ones)&^((lea^mov)*ones) | (operands^ripRelative*ones)&(0xc7*ones)
			if zeros := (differences - ones) &^ differences & highs; zeros != 0 {
				i += bits.TrailingZeros64(zeros) / 8
				break
			}
		}
		if op := code[i]; code[i+1]&0xc7 == ripRelative && (op == lea || op == mov) {
			yield(start + uint64(i+6) + uint64(int32(binary.LittleEndian.Uint32(code[i+2:]))))
		}
	}
	for i := 0; absolute && i+4 <= len(code); i++ {
		if value := uint64(binary.LittleEndian.Uint32(code[i:])); value-start < uint64(len(code)) {
			yield(value)
		}
	}
}

// scanAddressesARM64 finds adr, and the add or ldr that completes the page of an adrp.
func scanAddressesARM64(code []byte, start uint64, yield func(address uint64)) {
	var pages [32]uint64
	for i := 0; i+4 <= len(code); i += 4 {
		word, address := binary.LittleEndian.Uint32(code[i:]), start+uint64(i)
		distance := uint64(signExtend(uint64(word>>5&0x7ffff)<<2|uint64(word>>29&3), 21))
		page, offset := pages[word>>5&31], uint64(word>>10&0xfff)
		switch {
		case word&0x9f000000 == 0x10000000: // adr
			yield(address + distance)
		case word&0x9f000000 == 0x90000000: // adrp
			pages[word&31] = address&^0xfff + distance<<12
		case word&0xffc00000 == 0x91000000 && page != 0: // add
			yield(page + offset)
		case word&0xffc00000 == 0xf9400000 && page != 0: // ldr
			yield(page + 8*offset)
		}
	}
}

// ScanCalls yields the address and the target of each direct call in code.
func ScanCalls(arch samples.Arch, code []byte, start uint64, yield func(address, target uint64)) {
	if arch == samples.ARM64 {
		for i := 0; i+4 <= len(code); i += 4 {
			if word := binary.LittleEndian.Uint32(code[i:]); word>>26 == 0b100101 { // bl
				yield(start+uint64(i), start+uint64(i)+uint64(signExtend(uint64(word), 26))*4)
			}
		}
		return
	}
	const call, length = 0xe8, 5
	for i := 0; ; i++ {
		skipped := bytes.IndexByte(code[i:], call)
		i += skipped
		if skipped < 0 || i+length > len(code) {
			return
		}
		yield(start+uint64(i), start+uint64(i+length)+uint64(int32(binary.LittleEndian.Uint32(code[i+1:]))))
	}
}
