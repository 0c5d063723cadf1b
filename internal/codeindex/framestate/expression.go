package framestate

import "github.com/stackmend/stackmend/samples"

// The DW_OP operations that call frame information uses.
const (
	opDeref      = 0x06
	opConst1u    = 0x08
	opConst8s    = 0x0f
	opConstu     = 0x10
	opConsts     = 0x11
	opDrop       = 0x13
	opAnd        = 0x1a
	opMinus      = 0x1c
	opMul        = 0x1e
	opPlus       = 0x22
	opPlusUconst = 0x23
	opShl        = 0x24
	opGe         = 0x2a
	opLit0       = 0x30
	opLit31      = 0x4f
	opBreg0      = 0x70
	opBreg31     = 0x8f
)

// term is a value on the stack of an expression: a number, or a rule that is yet to be applied.
type term struct {
	isNumber bool
	number   int64
	rule     Rule
}

func number(n int64) term {
	return term{isNumber: true, number: n}
}

// evaluate reduces a DWARF expression to a rule, which is Unknown if none can express it. first,
// the value that the stack starts with, and pc may be nil.
func evaluate(arch samples.Arch, expression []byte, first *term, pc *uint64) Rule {
	c := Section{Data: expression}.fieldsAt(0)
	stack := make([]term, 0, 8)
	if first != nil {
		stack = append(stack, *first)
	}
	pop := func() (top term) {
		if len(stack) == 0 {
			c.Fail()
			return term{}
		}
		top, stack = stack[len(stack)-1], stack[:len(stack)-1]
		return top
	}
	for c.More() {
		var result term
		switch op := c.U8(); {
		case op >= opLit0 && op <= opLit31:
			result = number(int64(op - opLit0))
		case op >= opConst1u && op <= opConsts:
			result = number(readConstant(op, &c))
		case op == opBreg0+amd64PCColumn && arch == samples.AMD64 && pc != nil:
			result = number(int64(*pc) + c.SLEB())
		case op >= opBreg0 && op <= opBreg31:
			result.rule = registerRule(arch, uint64(op-opBreg0), c.SLEB())
		case op == opDeref:
			result.rule = pop().rule.load()
		case op == opPlusUconst:
			result = combine(opPlus, pop(), number(int64(c.ULEB())))
		case op == opDrop:
			pop()
			continue
		case op == opAnd, op == opMinus, op == opMul, op == opPlus, op == opShl, op == opGe:
			right := pop()
			result = combine(op, pop(), right)
		default:
			c.Fail()
		}
		stack = append(stack, result)
	}
	result := pop()
	if c.Failed() {
		return Rule{}
	}
	return result.rule
}

func readConstant(op byte, c *fields) int64 {
	size := uint8(1) << ((op - opConst1u) / 2)
	switch {
	case op == opConstu:
		return int64(c.ULEB())
	case op == opConsts:
		return c.SLEB()
	case op&1 == opConst8s&1:
		return c.Int(size)
	}
	return int64(c.Uint(size))
}

func combine(op byte, left, right term) term {
	switch {
	case left.isNumber && right.isNumber:
		return number(calculate(op, left.number, right.number))
	case op == opPlus && left.isNumber:
		return term{rule: right.rule.plus(left.number)}
	case op == opPlus && right.isNumber:
		return term{rule: left.rule.plus(right.number)}
	case op == opMinus && right.isNumber:
		return term{rule: left.rule.plus(-right.number)}
	}
	return term{}
}

func calculate(op byte, left, right int64) int64 {
	switch {
	case op == opAnd:
		return left & right
	case op == opMinus:
		return left - right
	case op == opMul:
		return left * right
	case op == opPlus:
		return left + right
	case op == opShl:
		return left << uint64(right)
	case op == opGe && left >= right:
		return 1
	}
	return 0
}
