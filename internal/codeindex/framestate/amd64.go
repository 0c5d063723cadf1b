package framestate

var amd64 = machine{decode: decodeAMD64, sp: rsp, fp: rbp, lr: noRegister, name: nameAMD64}

const (
	rax register = iota
	rcx
	rdx
	rbx
	rsp
	rbp
	rsi
	rdi
	r11 register = 11
	// inTransit stands in for a register where an instruction copies from memory to memory.
	inTransit register = 16
)

func nameAMD64(r register) Register {
	if r > rdi {
		return Register(r)
	}
	return [...]Register{rax: 0, rcx: 2, rdx: 1, rbx: 3, rsp: SP, rbp: FP, rsi: 4, rdi: 5}[r]
}

// Which general registers an opcode writes, laid out like [oneByteOperands]:
//
//	r  ModRM's reg   m  ModRM's rm   x  both   o  the one in the opcode's low bits
//	a  rax           *  some that it implies   .  none, or see the code
//
// A capital stands for a byte register.
const (
	oneByteWrites = "" +
		"MmRraa..MmRraa.." + // 00
		"MmRraa..MmRraa.." + // 10
		"MmRraa..MmRraa.." + // 20
		"MmRraa.........." + // 30
		"................" + // 40
		"........oooooooo" + // 50
		"...r.....r.r****" + // 60
		"................" + // 70
		"Mm.m..XxMmRrmr.m" + // 80
		"ooooooooa*.....a" + // 90
		"aa..****..******" + // a0
		"OOOOOOOOoooooooo" + // b0
		"Mm....Mm.....*.." + // c0
		"MmMm...a.......a" + // d0
		"***.aa......aa.." + // e0
		"......Mm......Mm" //   f0
	twoByteWrites = "" +
		"m*rr.*.........." + // 0f 00
		"..............m." + // 0f 10
		"mm..........rr.." + // 0f 20
		".***............" + // 0f 30
		"rrrrrrrrrrrrrrrr" + // 0f 40
		"r..............." + // 0f 50
		"................" + // 0f 60
		"..............m." + // 0f 70
		"................" + // 0f 80
		"MMMMMMMMMMMMMMMM" + // 0f 90
		"..*.mm.....mmm.r" + // 0f a0
		"Mmrmrrrrr.mmrrrr" + // 0f b0
		"Xx...r.moooooooo" + // 0f c0
		".......r........" + // 0f d0
		"................" + // 0f e0
		"................" //   0f f0
)

// subjects says of the one-byte and the two-byte opcodes which may do more than write registers:
//
//	f  change the flow   s  push or pop   b  either   m  move an address
var subjects = [...]string{
	"fm.............." + // 00
		"................" + // 10
		"................" + // 20
		"................" + // 30
		"................" + // 40
		"ssssssssssssssss" + // 50
		"........s.s....." + // 60
		"ffffffffffffffff" + // 70
		".m.m.....m.m.m.s" + // 80
		"f...........ss.." + // 90
		"................" + // a0
		"........mmmmmmmm" + // b0
		"..ff...mssfff..f" + // c0
		"................" + // d0
		"ffff....ff.f...." + // e0
		"....f..........b", //  f0

	"...........f...." + // 0f 00
		"...............f" + // 0f 10
		"................" + // 0f 20
		"................" + // 0f 30
		"................" + // 0f 40
		"................" + // 0f 50
		"................" + // 0f 60
		"................" + // 0f 70
		"ffffffffffffffff" + // 0f 80
		"................" + // 0f 90
		"ss......ss......" + // 0f a0
		".........f......" + // 0f b0
		"................" + // 0f c0
		"................" + // 0f d0
		"................" + // 0f e0
		"...............f", //  0f f0
}

// impliedRegisters are those that some instruction writes without naming them.
const impliedRegisters registerSet = 1<<rax | 1<<rcx | 1<<rdx | 1<<rbx | 1<<rsi | 1<<rdi | 1<<r11

func decodeAMD64(in *instruction, code []byte) {
	e := encoding{code: windowOf(code, new(window))}
	if !e.parse(len(code)) {
		in.length, in.flow = 1, flowInvalid
		return
	}
	in.length = uint8(e.length)
	in.addressesByFP = e.base == rbp
	if e.base == absolute {
		in.operand = in.end() + uint64(e.displacement)
	}
	var isDescribed bool
	if !e.vector && e.opcodeMap <= map0F {
		switch subjects[e.opcodeMap][e.opcode] {
		case 'f':
			isDescribed = e.describeFlow(in)
		case 's':
			isDescribed = e.describeStack(in)
		case 'm':
			isDescribed = e.describeMove(in)
		case 'b':
			isDescribed = e.describeFlow(in) || e.describeStack(in)
		}
	}
	if !isDescribed {
		in.clobbers = e.written()
	}
}

// fullOpcode is 0x0fXX in the two-byte map, and matches nothing in later maps.
func (e *encoding) fullOpcode() int {
	return int(e.opcodeMap)*0x0f00 + int(e.opcode)
}

func (e *encoding) describeFlow(in *instruction) bool {
	target := in.end() + uint64(e.immediate)
	switch op := e.fullOpcode(); {
	case op&^0xf == 0x70, op&^0xf == 0x0f80, op&^3 == 0xe0: // jcc, loop, jrcxz
		in.transfer(flowBranch, Direct, target)
	case op == 0xe8:
		in.transfer(flowCall, Direct, target)
	case op == 0xe9, op == 0xeb:
		in.transfer(flowJump, Direct, target)
	case op == 0xff && (e.group() == 2 || e.group() == 4):
		in.flow, in.through = flowJump, e.rm
		if e.group() == 2 {
			in.flow = flowCall
		}
		if e.base == absolute {
			in.kind = ThroughSlot
		} else if e.plainMemory() {
			in.readsCalleeAt(rsp.set()|rbp.set(), e.base, e.displacement)
		}
	case op == 0xc2, op == 0xc3:
		in.flow = flowReturn
	case op == 0xcc, op == 0xf4, op == 0x0f0b, op == 0x0fb9, op == 0x0fff: // int3, hlt, ud
		in.flow = flowTrap
	case op == 0xca, op == 0xcb, op == 0xcf, op == 0xff && e.group() == 5, // far transfers
		op == 0 && e.code[1] == 0: // zeros, which would be a pointless add
		in.flow = flowInvalid
	case op == 0x90 && e.rex&rexB == 0, op == 0x0f1f:
		in.flow, in.addressesByFP = flowPadding, false
	default:
		return false
	}
	return true
}

func (e *encoding) describeStack(in *instruction) bool {
	push := func(r register) {
		in.do(store, r, rsp, -8)
		in.do(move, rsp, rsp, -8)
	}
	pop := func(r register) {
		in.do(load, r, rsp, 0)
		in.do(move, rsp, rsp, 8)
	}
	switch op := e.fullOpcode(); {
	case op&^7 == 0x50:
		push(e.extend(e.opcode, rexB))
	case op&^7 == 0x58:
		pop(e.extend(e.opcode, rexB))
	case op == 0xff && e.group() == 6 && e.plainMemory():
		in.do(load, inTransit, e.base, e.displacement)
		push(inTransit)
		in.clobbers = inTransit.set()
	case op == 0x8f && e.plainMemory():
		pop(inTransit)
		in.do(store, inTransit, e.base, e.displacement)
		in.clobbers = inTransit.set()
	case op == 0x68, op == 0x6a, op == 0x9c, op == 0x0fa0, op == 0x0fa8, op == 0xff && e.group() == 6:
		push(e.rm)
	case op == 0x8f, op == 0x9d, op == 0x0fa1, op == 0x0fa9:
		pop(e.rm)
	case op == 0xc9: // leave
		in.do(move, rsp, rbp, 0)
		pop(rbp)
	case op == 0xc8: // enter
		in.do(store, rbp, rsp, -8)
		in.do(move, rbp, rsp, -8)
		in.do(move, rsp, rsp, -8-int32(uint16(e.immediate)))
	default:
		return false
	}
	return true
}

// describeMove covers the ways in which whole addresses are copied and offset.
func (e *encoding) describeMove(in *instruction) bool {
	op, plainMemory := e.fullOpcode(), e.plainMemory()
	switch {
	case !e.wide():
		return false
	case op == 0x89 && e.rm != noRegister:
		in.do(move, e.rm, e.reg, 0)
	case op == 0x8b && e.rm != noRegister:
		in.do(move, e.reg, e.rm, 0)
	case op == 0x89 && plainMemory:
		in.do(store, e.reg, e.base, e.displacement)
	case op == 0xc7 && plainMemory:
		in.do(store, noRegister, e.base, e.displacement)
	case op == 0x8b && plainMemory:
		in.do(load, e.reg, e.base, e.displacement)
	case op == 0x8d && plainMemory:
		in.do(move, e.reg, e.base, e.displacement)
	case op&^7 == 0xb8:
		in.operand = uint64(e.immediate)
		in.do(move, e.extend(e.opcode, rexB), absolute, 0)
	case e.rm == noRegister:
		return false
	case op == 0xc7 && e.group() == 0:
		in.operand = uint64(e.immediate)
		in.do(move, e.rm, absolute, 0)
	case op&^2 == 0x81 && e.group() == 0:
		in.do(move, e.rm, e.rm, int32(e.immediate))
	case op&^2 == 0x81 && e.group() == 5:
		in.do(move, e.rm, e.rm, -int32(e.immediate))
	case op == 0x01:
		in.add(step{action: sum, reg: e.rm, base: e.rm, index: e.reg})
	default:
		return false
	}
	return true
}

// written returns the general registers that the instruction may write.
func (e *encoding) written() registerSet {
	op, group := e.fullOpcode(), e.group()
	switch {
	case e.vector || e.opcodeMap > map0F:
		return e.writtenByExtension()
	case op&^3 == 0x80 && group == 7, op&^1 == 0xf6 && group <= 1, op == 0x0fba && group == 4: // cmp, test, bt
		return 0
	case op&^1 == 0xf6 && group >= 4: // mul, div
		return rax.set() | rdx.set()
	case op == 0x0f7e && e.code[0] == 0xf3, op == 0x0f1e && group != 1: // movq between vectors, endbr64
		return 0
	case e.opcodeMap == map0F:
		return e.operands(twoByteWrites[e.opcode])
	}
	return e.operands(oneByteWrites[e.opcode])
}

// writtenByExtension picks out the few vector and three-byte opcodes that write general registers.
func (e *encoding) writtenByExtension() registerSet {
	switch op := int(e.opcodeMap)<<8 | int(e.opcode); op {
	case 0x12c, 0x12d, 0x150, 0x193, 0x1c5, 0x1d7, // conversions, masks, pextrw
		0x2f0, 0x2f1, 0x2f2, 0x2f5, 0x2f7, 0x3f0: // movbe, crc32, bit manipulation
		return e.reg.set()
	case 0x17e, 0x314, 0x315, 0x316, 0x317: // movd, extractions
		return e.rm.set()
	case 0x2f3: // blsr and its kin
		return e.vvvv.set()
	case 0x2f6: // mulx, adcx
		return e.reg.set() | e.vvvv.set()
	case 0x361, 0x363: // string comparisons
		return rcx.set()
	}
	return 0
}

// operands interprets a character of [oneByteWrites].
func (e *encoding) operands(letter byte) registerSet {
	var set registerSet
	switch letter | 0x20 {
	case 'r':
		set = e.reg.set()
	case 'm':
		set = e.rm.set()
	case 'x':
		set = e.reg.set() | e.rm.set()
	case 'o':
		set = e.extend(e.opcode, rexB).set()
	case 'a':
		set = rax.set()
	case '*':
		set = impliedRegisters
	}
	if letter >= 'A' && letter <= 'Z' && e.rex == 0 {
		return (set | set>>4) & 0xf // ah to bh have the numbers of rsp to rdi
	}
	return set
}
