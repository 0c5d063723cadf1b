package framestate

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/stackmend/stackmend/samples"
)

// cfiRow is the state from an address up to the next row's.
type cfiRow struct {
	start uint64
	state State
	// cfaExpression is kept where it could not be reduced without the pc, as in a PLT.
	cfaExpression *[]byte
}

// The DW_CFA instructions. The last three carry an operand in their low six bits.
const (
	cfaNop              = 0x00
	cfaSetLoc           = 0x01
	cfaAdvanceLoc1      = 0x02
	cfaAdvanceLoc2      = 0x03
	cfaAdvanceLoc4      = 0x04
	cfaOffsetExtended   = 0x05
	cfaRestoreExtended  = 0x06
	cfaUndefined        = 0x07
	cfaSameValue        = 0x08
	cfaRegister         = 0x09
	cfaRememberState    = 0x0a
	cfaRestoreState     = 0x0b
	cfaDefCFA           = 0x0c
	cfaDefCFARegister   = 0x0d
	cfaDefCFAOffset     = 0x0e
	cfaDefCFAExpression = 0x0f
	cfaExpression       = 0x10
	cfaOffsetExtendedSF = 0x11
	cfaDefCFASF         = 0x12
	cfaDefCFAOffsetSF   = 0x13
	cfaValOffset        = 0x14
	cfaValOffsetSF      = 0x15
	cfaValExpression    = 0x16
	cfaNegateRAWithPC   = 0x2c
	cfaNegateRAState    = 0x2d
	cfaArgsSize         = 0x2e
	cfaNegativeOffset   = 0x2f
	cfaAdvanceLoc       = 0x40
	cfaOffset           = 0x80
	cfaRestore          = 0xc0
)

const (
	// columnCount covers the general registers and the pc on both architectures.
	columnCount = 33
	// maxRemembered is far deeper than compilers nest, and bounds the memory of a damaged entry.
	maxRemembered = 64
)

// ruleSet is one row of DWARF's table.
type ruleSet struct {
	cfaBase       uint64
	cfaOffset     int64
	cfaExpression []byte
	columns       [columnCount]column
	signed        bool
}

type column struct {
	Rule
	// given is false for a register that keeps its value.
	given bool
	// wasOnStack is set once the slot has been at or above sp. If it is below sp later, it has been
	// popped. A slot that has always been below sp is in the red zone, and still counts.
	wasOnStack bool
}

// interpreter runs the instructions of an FDE.
type interpreter struct {
	fde        *FDE
	arch       samples.Arch
	location   uint64
	rules      ruleSet
	initial    [columnCount]column
	remembered []ruleSet
	rows       []cfiRow
}

// interpreters keeps the lists, whose lengths are not known in advance.
var interpreters = sync.Pool{New: func() any { return new(interpreter) }}

// runProgram returns an FDE's rows, the first of which is at its start. If an instruction is
// damaged, the error applies from the start of the last row on.
func runProgram(fde *FDE) ([]cfiRow, error) {
	in := interpreters.Get().(*interpreter)
	defer interpreters.Put(in)
	*in = interpreter{fde: fde, arch: fde.section.arch, location: fde.Start, remembered: in.remembered[:0], rows: in.rows[:0]}
	in.rules.cfaBase = math.MaxUint64
	err := in.run(fde.cie.program)
	if err == nil {
		in.initial = in.rules.columns
		err = in.run(fde.program)
	}
	in.rows = append(in.rows, in.row())
	return slices.Clone(in.rows), err
}

func (in *interpreter) run(c fields) error {
	for c.More() {
		op := c.U8()
		known := in.moveOn(op, &c) || in.defineCFA(op, &c) || in.defineColumn(op, &c) || in.other(op, &c)
		if !known || c.Failed() {
			return in.fde.section.errorAt(in.fde.offset, ErrDamaged, fmt.Sprintf("bad instruction %#x", op))
		}
	}
	return nil
}

func (in *interpreter) moveOn(op byte, c *fields) bool {
	next, unit := in.location, in.fde.cie.codeAlignment
	switch {
	case op&0xc0 == cfaAdvanceLoc:
		next += uint64(op&0x3f) * unit
	case op == cfaAdvanceLoc1, op == cfaAdvanceLoc2, op == cfaAdvanceLoc4:
		next += c.Uint(1<<(op-cfaAdvanceLoc1)) * unit
	case op == cfaSetLoc:
		next = c.pointer(in.fde.cie.pointerEncoding)
	default:
		return false
	}
	if next < in.location {
		c.Fail()
	} else if next > in.location {
		in.rows = append(in.rows, in.row())
		in.location = next
	}
	return true
}

func (in *interpreter) defineCFA(op byte, c *fields) bool {
	r, unit := &in.rules, in.fde.cie.dataAlignment
	switch op {
	case cfaDefCFA:
		r.cfaBase, r.cfaOffset, r.cfaExpression = c.ULEB(), int64(c.ULEB()), nil
	case cfaDefCFASF:
		r.cfaBase, r.cfaOffset, r.cfaExpression = c.ULEB(), c.SLEB()*unit, nil
	case cfaDefCFARegister:
		r.cfaBase, r.cfaExpression = c.ULEB(), nil
	case cfaDefCFAOffset:
		r.cfaOffset = int64(c.ULEB())
	case cfaDefCFAOffsetSF:
		r.cfaOffset = c.SLEB() * unit
	case cfaDefCFAExpression:
		r.cfaExpression = c.Bytes(c.ULEB())
	default:
		return false
	}
	return true
}

func (in *interpreter) defineColumn(op byte, c *fields) bool {
	unit := in.fde.cie.dataAlignment
	switch {
	case op&0xc0 == cfaOffset:
		in.set(uint64(op&0x3f), newRule(Saved, CFA, int64(c.ULEB())*unit))
	case op&0xc0 == cfaRestore:
		in.restore(uint64(op & 0x3f))
	case op == cfaRestoreExtended:
		in.restore(c.ULEB())
	case op == cfaOffsetExtended:
		in.set(c.ULEB(), newRule(Saved, CFA, int64(c.ULEB())*unit))
	case op == cfaOffsetExtendedSF:
		in.set(c.ULEB(), newRule(Saved, CFA, c.SLEB()*unit))
	case op == cfaNegativeOffset:
		in.set(c.ULEB(), newRule(Saved, CFA, -int64(c.ULEB())*unit))
	case op == cfaValOffset:
		in.set(c.ULEB(), newRule(Value, CFA, int64(c.ULEB())*unit))
	case op == cfaValOffsetSF:
		in.set(c.ULEB(), newRule(Value, CFA, c.SLEB()*unit))
	case op == cfaUndefined:
		in.set(c.ULEB(), Rule{Kind: Undefined})
	case op == cfaSameValue:
		if n := c.ULEB(); n < columnCount {
			in.rules.columns[n] = column{}
		}
	case op == cfaRegister:
		in.set(c.ULEB(), registerRule(in.arch, c.ULEB(), 0))
	case op == cfaExpression:
		in.set(c.ULEB(), evaluate(in.arch, c.Bytes(c.ULEB()), &term{rule: Rule{Kind: Value, Base: CFA}}, nil).load())
	case op == cfaValExpression:
		in.set(c.ULEB(), evaluate(in.arch, c.Bytes(c.ULEB()), &term{rule: Rule{Kind: Value, Base: CFA}}, nil))
	default:
		return false
	}
	return true
}

func (in *interpreter) other(op byte, c *fields) bool {
	depth := len(in.remembered)
	switch {
	case op == cfaNop:
	case op == cfaArgsSize:
		c.ULEB()
	case op == cfaNegateRAState, op == cfaNegateRAWithPC:
		in.rules.signed = !in.rules.signed
	case op == cfaRememberState && depth < maxRemembered:
		in.remembered = append(in.remembered, in.rules)
	case op == cfaRestoreState && depth > 0:
		in.rules, in.remembered = in.remembered[depth-1], in.remembered[:depth-1]
	default:
		return false
	}
	return true
}

func (in *interpreter) set(n uint64, rule Rule) {
	if n < columnCount {
		in.rules.columns[n] = column{Rule: rule, given: true}
	}
}

func (in *interpreter) restore(n uint64) {
	if n < columnCount {
		in.rules.columns[n] = in.initial[n]
	}
}

// row reduces the current rules to a state.
func (in *interpreter) row() cfiRow {
	row := cfiRow{start: in.location}
	s := &row.state
	s.Signed, s.Signal = in.rules.signed, in.fde.Signal
	if expression := in.rules.cfaExpression; expression == nil {
		s.CFA = registerRule(in.arch, in.rules.cfaBase, in.rules.cfaOffset)
	} else {
		s.CFA = evaluate(in.arch, expression, nil, nil)
		if s.CFA.Kind == Unknown {
			row.cfaExpression = new(expression)
		}
	}
	s.Return = in.callerRule(in.fde.cie.returnColumn, s.CFA)
	s.CallerFP = in.callerRule(dwarfNumber(in.arch, FP), s.CFA)
	for i, r := range Preserved(in.arch) {
		s.saved.set(i, r, in.callerRule(dwarfNumber(in.arch, r), s.CFA))
	}
	s.FP = fpUseOf(s)
	// In longjmp and its kin the CFA is some buffer, and not the caller's sp.
	if sp := in.rules.columns[dwarfNumber(in.arch, SP)]; sp.given && sp.Rule != s.CFA && sp.Rule != (Rule{Kind: Value, Base: CFA}) {
		s.CFA = Rule{}
	}
	return row
}

// callerRule returns a column's rule. Compilers seldom withdraw a rule in an epilogue, as the dead
// slot still holds the value; but a copy of the stack starts at sp.
func (in *interpreter) callerRule(n uint64, cfa Rule) Rule {
	if n >= columnCount {
		return Rule{}
	}
	c, intact := &in.rules.columns[n], registerRule(in.arch, n, 0)
	switch {
	case !c.given:
		return intact
	case c.Kind != Saved || cfa.Kind != Value:
	case c.Base == FP && cfa.Base == SP:
		return intact // a realigned frame is gone
	case c.Base == FP && cfa.Base != FP:
		return Rule{} // a realigned frame is being built or torn down, and fp may be either one
	case c.Base != CFA:
	case cfa.Base != SP || cfa.Offset+c.Offset >= 0:
		c.wasOnStack = true
	case c.wasOnStack:
		return intact
	}
	return c.Rule
}

func fpUseOf(s *State) FPUse {
	atFP := func(offset int32) Rule { return Rule{Kind: Saved, Base: CFA, Offset: offset - s.CFA.Offset} }
	switch {
	case s.CallerFP == Rule{Kind: Value, Base: FP}:
		return FPCallers
	case s.CallerFP == Rule{Kind: Saved, Base: FP}: // realigned, with a copy of the return address
		return FPOwn
	case s.CFA.Kind == Value && s.CFA.Base == FP && s.CallerFP == atFP(0) && s.Return == atFP(8):
		return FPOwn
	}
	return FPAnything
}
