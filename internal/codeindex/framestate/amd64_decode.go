package framestate

import "encoding/binary"

// This file splits x86-64 code into instructions and their fields. x/arch is too slow for whole
// functions, and does not know the lengths of most vector instructions.

// What follows an opcode, a character for each and sixteen to a line, as in the opcode maps of
// Intel's manual (volume 2, appendix A):
//
//	.  nothing        b  8-bit immediate   z  16 or 32 bits   v  16, 32 or 64 bits
//	m  ModRM          B  ModRM and b       Z  ModRM and z     g  ModRM, and for TEST b or z
//	w  16 bits        e  24 bits           d  32 bits         a  an address
//	p  it is a prefix x  it is invalid     ^  it is an escape to another map
const (
	oneByteOperands = "" +
		"mmmmbzxxmmmmbzx^" + // 00
		"mmmmbzxxmmmmbzxx" + // 10
		"mmmmbzpxmmmmbzpx" + // 20
		"mmmmbzpxmmmmbzpx" + // 30
		"pppppppppppppppp" + // 40
		"................" + // 50
		"xx^mppppzZbB...." + // 60
		"bbbbbbbbbbbbbbbb" + // 70
		"BZxBmmmmmmmmmmmm" + // 80
		"..........x....." + // 90
		"aaaa....bz......" + // a0
		"bbbbbbbbvvvvvvvv" + // b0
		"BBw.^^BZe.w..bx." + // c0
		"mmmmxxx.mmmmmmmm" + // d0
		"bbbbbbbbddxb...." + // e0
		"p.pp..gg......mm" //   f0
	twoByteOperands = "" +
		"mmmmx.....x.xm.B" + // 0f 00
		"mmmmmmmmmmmmmmmm" + // 0f 10
		"mmmmxxxxmmmmmmmm" + // 0f 20
		"......x.^x^xxxxx" + // 0f 30
		"mmmmmmmmmmmmmmmm" + // 0f 40
		"mmmmmmmmmmmmmmmm" + // 0f 50
		"mmmmmmmmmmmmmmmm" + // 0f 60
		"BBBBmmm.mmmmmmmm" + // 0f 70
		"dddddddddddddddd" + // 0f 80
		"mmmmmmmmmmmmmmmm" + // 0f 90
		"...mBmmm...mBmmm" + // 0f a0
		"mmmmmmmmmmBmmmmm" + // 0f b0
		"mmBmBBBm........" + // 0f c0
		"mmmmmmmmmmmmmmmm" + // 0f d0
		"mmmmmmmmmmmmmmmm" + // 0f e0
		"mmmmmmmmmmmmmmmm" //   0f f0
)

// The opcode maps, as VEX numbers them.
const (
	mapOneByte = iota
	map0F
	map0F38
	map0F3A
	mapXOP8  = 8
	mapXOP10 = 10
)

// The bits of a REX prefix.
const (
	rexB = 1 << iota
	rexX
	rexR
	rexW
)

const maxInstructionLength = 15

type window = [2 * (maxInstructionLength + 1)]byte

// windowOf returns the start of some code, which is copied to spare if it is too short.
func windowOf(code []byte, spare *window) *window {
	if len(code) >= len(spare) {
		return (*window)(code)
	}
	copy(spare[:], code)
	return spare
}

// encoding holds the fields of one x86-64 instruction.
type encoding struct {
	// code reaches beyond any instruction, so that only the final length needs a check.
	code   *window
	length int

	opcodeMap, opcode, rex     byte
	shortOperand, shortAddress bool
	// vector marks VEX, EVEX and XOP, whose extra operand is vvvv.
	vector bool
	vvvv   register

	// reg is ModRM's register. Its other operand is the register rm or, if that is noRegister,
	// memory at base+displacement, plus an index if indexed. A base of absolute is rip.
	reg, rm, base register
	indexed       bool
	displacement  int32
	immediate     int64
}

// parse reads the instruction that the window starts with, and reports whether it is one of at most
// some length.
func (e *encoding) parse(room int) bool {
	e.rm, e.base = noRegister, noRegister
	operands := e.readPrefixes()
	if operands == '^' || e.opcode == 0x8f && e.code[e.length]&0x1f >= mapXOP8 {
		operands = e.readEscape()
	}
	switch operands {
	case 'm', 'B', 'Z', 'g':
		e.readModRM()
	}
	if size := e.immediateSize(operands); size > 0 {
		e.immediate = e.read(size)
	}
	return operands != 'x' && e.length <= min(room, maxInstructionLength)
}

func (e *encoding) next() byte {
	e.length++
	return e.code[uint(e.length-1)%uint(len(e.code))]
}

func (e *encoding) read(size uint) int64 {
	value := binary.LittleEndian.Uint64(e.code[uint(e.length)%(maxInstructionLength+1):])
	e.length += int(size)
	return signExtend(value, 8*size)
}

// readPrefixes reads on to the first opcode, and returns its operands.
func (e *encoding) readPrefixes() byte {
	for e.length < maxInstructionLength {
		e.opcode = e.next()
		switch operands := oneByteOperands[e.opcode]; {
		case operands != 'p':
			return operands
		case e.opcode&0xf0 == 0x40:
			e.rex = e.opcode
		default:
			e.rex, e.shortOperand, e.shortAddress = 0, e.shortOperand || e.opcode == 0x66, e.shortAddress || e.opcode == 0x67
		}
	}
	return 'x'
}

// readEscape reads on to an opcode outside the one-byte map, and returns its operands.
func (e *encoding) readEscape() byte {
	switch {
	case e.opcode != 0x0f:
		e.readVectorPrefix()
	case e.code[e.length] == 0x38:
		e.opcodeMap, e.length = map0F38, e.length+1
	case e.code[e.length] == 0x3a:
		e.opcodeMap, e.length = map0F3A, e.length+1
	default:
		e.opcodeMap = map0F
	}
	e.opcode = e.next()
	switch e.opcodeMap {
	case mapOneByte:
		return 'x'
	case map0F:
		return twoByteOperands[e.opcode]
	case map0F3A, mapXOP8:
		return 'B'
	case mapXOP10:
		return 'Z'
	}
	return 'm'
}

// readVectorPrefix reads VEX, EVEX or XOP, which hold their register bits inverted.
func (e *encoding) readVectorPrefix() {
	first := e.next()
	last := first
	if e.opcode == 0xc5 {
		e.opcodeMap, e.rex = map0F, ^first>>5&rexR
	} else {
		last = e.next()
		e.opcodeMap, e.rex = first&0x1f, ^first>>5
	}
	if e.opcode == 0x62 {
		e.opcodeMap &= 7
		e.next()
	}
	e.vector, e.vvvv = true, register(^last>>3&15)
}

// extend makes a register from the low three bits of a field and a bit of REX.
func (e *encoding) extend(field, rexBit byte) register {
	if e.rex&rexBit != 0 {
		return register(field&7 | 8)
	}
	return register(field & 7)
}

func (e *encoding) readModRM() {
	modRM := e.next()
	mod, field := modRM>>6, modRM
	e.reg = e.extend(modRM>>3, rexR)
	if mod == 3 {
		e.rm = e.extend(field, rexB)
		return
	}
	hasSIB := field&7 == 4
	if hasSIB {
		field = e.next()
		e.indexed = e.extend(field>>3, rexX) != rsp
	}
	e.base = e.extend(field, rexB)
	switch {
	case mod == 0 && field&7 == 5:
		e.base = absolute
		if hasSIB {
			e.base = noRegister
		}
		fallthrough
	case mod == 2:
		e.displacement = int32(e.read(4))
	case mod == 1:
		e.displacement = int32(e.read(1))
	}
}

func (e *encoding) immediateSize(operands byte) uint {
	switch operands {
	case 'b', 'B':
		return 1
	case 'w':
		return 2
	case 'e':
		return 3
	case 'd':
		return 4
	case 'z', 'Z':
		if e.shortOperand && !e.wide() {
			return 2
		}
		return 4
	case 'v':
		if e.wide() {
			return 8
		}
		return e.immediateSize('z')
	case 'a':
		if e.shortAddress {
			return 4
		}
		return 8
	case 'g':
		if e.group() <= 1 {
			return e.immediateSize("bz"[e.opcode&1])
		}
	}
	return 0
}

func (e *encoding) wide() bool {
	return e.rex&rexW != 0
}

// plainMemory reports whether ModRM's other operand is memory at base+displacement.
func (e *encoding) plainMemory() bool {
	return e.base != noRegister && !e.indexed
}

// group is the part of the opcode that some instructions keep in ModRM.
func (e *encoding) group() register {
	return e.reg & 7
}
