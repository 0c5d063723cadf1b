package framestate

import "encoding/binary"

var (
	arm64 = machine{decode: decodeARM64, sp: arm64SP, fp: arm64FP, lr: arm64LR, name: nameARM64}
	// dartARM64 is Dart's convention, which keeps the stack pointer in x15.
	dartARM64 = machine{decode: decodeARM64, sp: 15, fp: arm64FP, lr: arm64LR, name: nameARM64}
)

func nameARM64(r register) Register {
	switch r {
	case arm64SP:
		return SP
	case arm64FP:
		return FP
	case arm64LR:
		return LR
	}
	return Register(r)
}

// conventionOf returns the machine that a function's code is written for.
func (m *machine) conventionOf(code listing) *machine {
	if m != &arm64 {
		return m
	}
	for i := range code {
		// Only Dart pushes and pops lr through x15.
		var movesStack, movesLR bool
		for _, s := range code[i].steps {
			if s.base == dartARM64.sp {
				movesStack = movesStack || s.action == move && s.reg == s.base
				movesLR = movesLR || (s.action == load || s.action == store) && s.reg == arm64LR
			}
		}
		if movesStack && movesLR {
			return &dartARM64
		}
	}
	return m
}

// word is an arm64 instruction. The masks follow the encoding index of Arm's manual (section C4.1).
type word uint32

func (w word) is(mask, pattern word) bool {
	return w&mask == pattern
}

func (w word) bits(low, count uint) uint32 {
	return uint32(w) >> low & (1<<count - 1)
}

func (w word) signed(low, count uint) int64 {
	return signExtend(uint64(w.bits(low, count)), count)
}

// registerOrSP reads a field in which 31 is sp.
func (w word) registerOrSP(low uint) register {
	return register(w.bits(low, 5))
}

// register reads a field in which 31 is the zero register.
func (w word) register(low uint) register {
	if r := w.registerOrSP(low); r != arm64SP {
		return r
	}
	return noRegister
}

func decodeARM64(in *instruction, code []byte) {
	if len(code) < 4 {
		in.length, in.flow = uint8(len(code)), flowInvalid
		return
	}
	in.length = 4
	switch w := word(binary.LittleEndian.Uint32(code)); {
	case w.is(0x1c000000, 0x10000000):
		w.describeImmediate(in)
	case w.is(0x1c000000, 0x14000000):
		w.describeFlow(in)
	case w.is(0x0a000000, 0x08000000):
		w.describeMemory(in)
	case w.is(0x0e000000, 0x0a000000):
		w.describeArithmetic(in)
	case w.is(0xffff0000, 0): // udf
		in.flow = flowInvalid
	case w.is(0xff20f000, 0x04205000): // addvl, addpl
		in.clobbers = w.registerOrSP(0).set()
	case w.is(0x5f20fc00, 0x1e200000) && !w.is(0x00060000, 0x00020000) && !w.is(0x00070000, 0x00070000), // fcvt*, fmov
		w.is(0xbfe0ec00, 0x0e002c00): // smov, umov
		in.clobbers = w.register(0).set()
	}
}

func (w word) describeImmediate(in *instruction) {
	switch {
	case w.is(0x1f000000, 0x10000000): // adr, adrp
		offset := uint64(w.signed(5, 19)<<2 | int64(w.bits(29, 2)))
		in.operand = in.address + offset
		if w.bits(31, 1) == 1 {
			in.operand = in.address&^0xfff + offset<<12
		}
		in.do(move, w.register(0), absolute, 0)
	case w.is(0xbf800000, 0x91000000): // add, sub
		offset := int32(w.bits(10, 12) << (12 * w.bits(22, 1)))
		if w.bits(30, 1) == 1 {
			offset = -offset
		}
		in.do(move, w.registerOrSP(0), w.registerOrSP(5), offset)
	case w.is(0x7f800000, 0x52800000): // movz
		in.operand = uint64(w.bits(5, 16)) << (16 * w.bits(21, 2))
		in.do(move, w.register(0), absolute, 0)
	case w.is(0xff800000, 0x92000000): // and, which realigns sp
		in.clobbers = w.registerOrSP(0).set()
	default:
		in.clobbers = w.register(0).set()
	}
}

func (w word) describeArithmetic(in *instruction) {
	switch {
	case w.is(0xffe0ffe0, 0xaa0003e0): // mov
		in.do(move, w.register(0), w.register(16), 0)
	case w.is(0xffe0fc00, 0xcb206000): // sub that may involve sp
		in.add(step{action: difference, reg: w.registerOrSP(0), base: w.registerOrSP(5), index: w.register(16)})
	case w.is(0xffe00000, 0x8b200000): // add that may involve sp
		in.add(step{action: sum, reg: w.registerOrSP(0), base: w.registerOrSP(5), index: w.register(16)})
	case w.is(0xffe00000, 0x8b000000): // add
		in.add(step{action: sum, reg: w.register(0), base: w.register(5), index: w.register(16)})
	case w.is(0xffe00000, 0xcb200000): // sub with a scaled operand
		in.clobbers = w.registerOrSP(0).set()
	case w.is(0x1fe00000, 0x1a400000): // ccmp, whose low bits are flags
	case w.is(0xfffffbff, 0xdac103fe): // pacia or pacib lr, sp
		in.do(sign, noRegister, noRegister, 0)
	case w.is(0xfffffbff, 0xdac113fe): // autia or autib lr, sp
		in.do(authenticate, noRegister, noRegister, 0)
	default:
		in.clobbers = w.register(0).set()
	}
}

func (w word) describeFlow(in *instruction) {
	target := func(low, count uint) uint64 { return in.address + uint64(4*w.signed(low, count)) }
	switch {
	case w.is(0xfc000000, 0x14000000):
		in.transfer(flowJump, Direct, target(0, 26))
	case w.is(0xfc000000, 0x94000000):
		in.transfer(flowCall, Direct, target(0, 26))
	case w.is(0xff000000, 0x54000000), w.is(0x7e000000, 0x34000000): // b.cond, cbz, cbnz
		in.transfer(flowBranch, Direct, target(5, 19))
	case w.is(0x7e000000, 0x36000000): // tbz, tbnz
		in.transfer(flowBranch, Direct, target(5, 14))
	case w.is(0xfefff000, 0xd61f0000): // br, with or without authentication
		in.flow, in.through = flowJump, w.register(5)
	case w.is(0xfefff000, 0xd63f0000): // blr, likewise
		in.flow, in.through = flowCall, w.register(5)
	case w.is(0xfffffc1f, 0xd65f0000):
		in.flow, in.through = flowReturn, w.register(5)
	case w.is(0xfffffbff, 0xd65f0bff): // retaa, retab
		in.flow, in.through = flowReturn, arm64LR
	case w == 0xd503201f:
		in.flow = flowPadding
	case w.is(0xffffff9f, 0xd503231f): // paciaz, paciasp, pacibz, pacibsp
		in.do(sign, noRegister, noRegister, 0)
	case w.is(0xffffff9f, 0xd503239f): // autiaz, autiasp, autibz, autibsp
		in.do(authenticate, noRegister, noRegister, 0)
	case w.is(0xffe00000, 0xd5200000): // mrs
		in.clobbers = w.register(0).set()
	case w.is(0xffe0001f, 0xd4000001): // svc
		in.clobbers = register(0).set()
	case !w.is(0xffc00000, 0xd5000000): // brk, hlt, eret, but no other system instruction
		in.flow = flowTrap
	}
}

func (w word) describeMemory(in *instruction) {
	in.addressesByFP = w.registerOrSP(5) == arm64FP
	vector := w.bits(26, 1) == 1
	switch {
	case w.is(0x38000000, 0x28000000):
		w.describePair(in, vector)
	case w.is(0x3b000000, 0x39000000): // a scaled offset
		w.describeSingle(in, vector, int32(w.bits(10, 12)*8))
	case w.is(0x3b200000, 0x38000000): // a 9-bit offset, perhaps written back
		mode := w.bits(10, 2)
		offset, after := w.indexing(in, int32(w.signed(12, 9)), mode)
		w.describeSingle(in, vector, offset)
		in.add(after)
	case w.is(0xff000000, 0x58000000): // ldr from a literal
		in.operand, in.addressesByFP = in.address+uint64(4*w.signed(5, 19)), false
		in.do(load, w.register(0), absolute, 0)
	case w.is(0xbe800000, 0x0c800000): // ld1, st1 and their kin, written back
		in.clobbers = w.registerOrSP(5).set()
	case vector, w.is(0x3fe00c00, 0x38200800): // the latter stores at a register offset
	case w.is(0x3f400000, 0x08000000): // an exclusive store writes its status
		in.clobbers = w.register(16).set()
	default:
		in.clobbers = w.register(0).set()
	}
}

// indexing handles a base that is written back. It returns the offset of the access, and the step
// that follows it.
func (w word) indexing(in *instruction, offset int32, mode uint32) (int32, step) {
	const post, pre = 1, 3
	base := w.registerOrSP(5)
	switch mode {
	case pre:
		in.do(move, base, base, offset)
		return 0, step{}
	case post:
		return 0, step{action: move, reg: base, base: base, offset: offset}
	}
	return offset, step{}
}

func (w word) describeSingle(in *instruction, vector bool, offset int32) {
	switch {
	case vector, w.is(0xc0800000, 0xc0800000): // the latter is a prefetch
	case w.is(0xc0c00000, 0xc0000000):
		in.do(store, w.register(0), w.registerOrSP(5), offset)
	case w.is(0xc0c00000, 0xc0400000):
		in.do(load, w.register(0), w.registerOrSP(5), offset)
	case !w.is(0x00c00000, 0):
		in.clobbers = w.register(0).set()
	}
}

func (w word) describePair(in *instruction, vector bool) {
	size, loads := int32(4)<<w.bits(31, 1), w.bits(22, 1) == 1
	if vector {
		size = 4 << w.bits(30, 2)
	}
	offset, after := w.indexing(in, int32(w.signed(15, 7))*size, w.bits(23, 2))
	first, second, base := w.register(0), w.register(10), w.registerOrSP(5)
	switch {
	case vector, size != 8 && !loads:
	case size != 8:
		in.clobbers = first.set() | second.set()
	case !loads:
		in.do(store, first, base, offset)
		in.do(store, second, base, offset+8)
	case first == base: // the base must be overwritten last
		in.do(load, second, base, offset+8)
		in.do(load, first, base, offset)
	default:
		in.do(load, first, base, offset)
		in.do(load, second, base, offset+8)
	}
	in.add(after)
}
