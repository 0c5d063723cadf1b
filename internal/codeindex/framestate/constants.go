package framestate

import (
	"encoding/binary"

	"github.com/stackmend/stackmend/samples"
)

// WithholdConstants takes the program's data out of a function's code, in place. A compiler that
// runs inside the program folds values into the code that it makes, and those may be secrets.
//
// What frame states and calls depend on stays: small numbers, the arithmetic on frame registers, and
// addresses for which isCode holds. Reached is an offset that is known to be executed.
func WithholdConstants(arch samples.Arch, code []byte, reached int, isCode func(address uint64) bool) {
	switch arch {
	case samples.AMD64:
		withholdAMD64(code, reached, isCode)
	case samples.ARM64:
		withholdARM64(code, isCode)
	default:
		clear(code)
	}
}

// withholdAMD64 zeroes large immediates, and overwrites the tables that follow the instructions.
func withholdAMD64(code []byte, reached int, isCode func(uint64) bool) {
	const breakpoint = 0xcc
	at := 0
	for isOver := false; at < len(code) && !isOver; {
		e := encoding{code: windowOf(code[at:], new(window))}
		if !e.parse(len(code) - at) {
			code[at] = breakpoint
			at++
			continue
		}
		at += e.length
		clear(code[at-e.constantSize(isCode) : at])
		if target := int64(at) + e.immediate; e.isRelativeJump() && target < int64(len(code)) {
			reached = max(reached, int(target))
		}
		isOver = e.leavesForGood() && at > reached
	}
	for ; at < len(code); at++ {
		code[at] = breakpoint
	}
}

// constantSize returns how many of an instruction's last bytes may be the program's data.
func (e *encoding) constantSize(isCode func(uint64) bool) int {
	const lea, arithmetic, largestSmall = 0x8d, 0x81, 1 << 16
	isSmall := func(n int64) bool { return -largestSmall <= n && n <= largestSmall }
	isFrame := func(r register) bool { return r == rsp || r == rbp }
	operands := oneByteOperands[e.opcode]
	switch {
	case e.opcodeMap != mapOneByte || e.vector || operands == 'd': // the last are calls and jumps
		return 0
	case e.opcode == lea && !isSmall(int64(e.displacement)) && !isFrame(e.base) && e.base != absolute:
		return 4
	case isSmall(e.immediate) || isCode(uint64(e.immediate)) || e.opcode == arithmetic && e.rm == rsp:
		return 0
	}
	return int(e.immediateSize(operands))
}

func (e *encoding) isRelativeJump() bool {
	if e.opcodeMap == map0F {
		return e.opcode&0xf0 == 0x80
	}
	return e.opcodeMap == mapOneByte && (e.opcode&0xf0 == 0x70 || e.opcode == 0xe9 || e.opcode == 0xeb)
}

// leavesForGood reports whether the instruction is a return or an unconditional jump.
func (e *encoding) leavesForGood() bool {
	const indirectJump = 4
	switch e.opcode {
	case 0xc2, 0xc3, 0xe9, 0xeb:
		return e.opcodeMap == mapOneByte
	case 0xff:
		return e.opcodeMap == mapOneByte && e.group() == indirectJump
	}
	return false
}

// withholdARM64 zeroes the upper parts of constants that MOVK puts together, and the literals that
// LDR loads from among the instructions.
func withholdARM64(code []byte, isCode func(uint64) bool) {
	for at := 0; at+4 <= len(code); at += 4 {
		switch word := binary.LittleEndian.Uint32(code[at:]); {
		case word&0x7f80_0000 == 0x7280_0000: // MOVK, whose bits 5 to 20 are the part
			binary.LittleEndian.PutUint32(code[at:], word&^(0xffff<<5))
		case word&0x3b00_0000 == 0x1800_0000: // LDR (literal), whose bits 5 to 23 count words
			literal := at + 4*int(int32(word<<8)>>13)
			size := min(4<<(word>>30), 16)
			if literal <= at || literal+size > len(code) {
				continue
			}
			if size != 8 || !isCode(binary.LittleEndian.Uint64(code[literal:])) {
				clear(code[literal : literal+size])
			}
		}
	}
}
