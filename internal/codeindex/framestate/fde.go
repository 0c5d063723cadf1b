package framestate

import (
	"fmt"
	"math"
	"sort"
	"sync"

	"github.com/stackmend/stackmend/samples"
)

// FDE is a frame description entry: the call frame information of one function, or of one part of it.
type FDE struct {
	// Start and End bound the code; End is exclusive.
	Start, End uint64
	// Signal marks a signal trampoline.
	Signal bool

	section *frameSection
	offset  uint64
	cie     *cie
	program fields

	run  sync.Once
	rows []cfiRow
	// damage, if not nil, ended the program at the last row's start.
	damage error
}

// State returns the state at an address. Where fp is saved and the CFA is not based on it, the
// state has [FPAnything], and Go's entries pretend that fp is never touched: [Analyze] knows better.
func (f *FDE) State(at samples.Address) (State, error) {
	address := at.Attribution()
	if address < f.Start || address >= f.End {
		return State{}, ErrNoEntry
	}
	rows, damage := f.table()
	next := sort.Search(len(rows), func(i int) bool { return rows[i].start > address })
	if next == len(rows) && damage != nil {
		return State{}, damage
	}
	row := &rows[next-1]
	state := row.state
	if row.cfaExpression != nil {
		state.CFA = evaluate(f.section.arch, *row.cfaExpression, nil, &at.Raw)
	}
	if !state.Known() {
		return State{}, f.section.errorAt(f.offset, ErrUnsupported, fmt.Sprintf("at address %#x", address))
	}
	return state, nil
}

func (f *FDE) table() (rows []cfiRow, damage error) {
	f.run.Do(func() { f.rows, f.damage = runProgram(f) })
	return f.rows, f.damage
}

// frameSection is .eh_frame or .debug_frame: a run of FDEs, and of the CIEs that they share.
type frameSection struct {
	Section
	arch  samples.Arch
	debug bool
	// cies are those that were read so far, by offset.
	cies sync.Map
}

func (s *frameSection) errorAt(offset uint64, kind error, detail string) error {
	name := ".eh_frame"
	if s.debug {
		name = ".debug_frame"
	}
	return fmt.Errorf("%s: offset %#x: %w: %s", name, offset, kind, detail)
}

// record is a CIE, an FDE or a terminator.
type record struct {
	offset, next uint64
	isCIE, isFDE bool
	cieOffset    uint64
	body         fields
}

func (s *frameSection) record(offset uint64) (record, error) {
	c := s.fieldsAt(offset)
	length, idSize := c.Uint(4), uint8(4)
	if length == math.MaxUint32 {
		length = c.Uint(8)
		if s.debug {
			idSize = 8
		}
	}
	r := record{offset: offset, body: c.part(length)}
	r.next = c.Offset()
	if length != 0 {
		idOffset := r.body.Offset()
		id := r.body.Uint(idSize)
		if s.debug {
			r.isCIE, r.cieOffset = id == math.MaxUint64>>(64-8*idSize), id
		} else {
			r.isCIE, r.cieOffset = id == 0, idOffset-id
		}
		r.isFDE = !r.isCIE
	}
	if r.body.Failed() {
		return r, s.errorAt(offset, ErrDamaged, "the entry's length is out of range")
	}
	return r, nil
}

// cie, a common information entry, is what several FDEs share.
type cie struct {
	codeAlignment   uint64
	dataAlignment   int64
	returnColumn    uint64
	pointerEncoding byte
	augmented       bool
	signal          bool
	program         fields
}

// readFDE fills in fde.
func (s *frameSection) readFDE(fde *FDE, r record) error {
	if !r.isFDE {
		return s.errorAt(r.offset, ErrDamaged, "not an FDE")
	}
	common, err := s.cie(r.cieOffset)
	if err != nil {
		return err
	}
	c := r.body
	fde.Start = c.pointer(common.pointerEncoding)
	fde.End = fde.Start + c.pointer(common.pointerEncoding&pointerFormat)
	if common.augmented {
		c.Skip(c.ULEB())
	}
	if c.Failed() {
		return s.errorAt(r.offset, ErrDamaged, "malformed FDE")
	}
	fde.Signal, fde.section, fde.offset, fde.cie, fde.program = common.signal, s, r.offset, common, c
	return nil
}

func (s *frameSection) cie(offset uint64) (*cie, error) {
	if known, ok := s.cies.Load(offset); ok {
		return known.(*cie), nil
	}
	common, err := s.readCIE(offset)
	if err == nil {
		s.cies.Store(offset, common)
	}
	return common, err
}

func (s *frameSection) readCIE(offset uint64) (*cie, error) {
	r, err := s.record(offset)
	if err != nil {
		return nil, err
	}
	c := r.body
	version, augmentation := c.U8(), c.CString()
	if !r.isCIE || version != 1 && version != 3 && version != 4 {
		return nil, s.errorAt(offset, ErrDamaged, "not a CIE")
	}
	if version == 4 {
		if addressSize, segmentSize := c.U8(), c.U8(); addressSize != 8 || segmentSize != 0 {
			return nil, s.errorAt(offset, ErrUnsupported, "addresses are not 64 bits")
		}
	}
	common := &cie{codeAlignment: c.ULEB(), dataAlignment: c.SLEB()}
	if version == 1 {
		common.returnColumn = uint64(c.U8())
	} else {
		common.returnColumn = c.ULEB()
	}
	if !common.augment(augmentation, &c) {
		return nil, s.errorAt(offset, ErrUnsupported, "unknown augmentation")
	}
	if c.Failed() {
		return nil, s.errorAt(offset, ErrDamaged, "malformed CIE")
	}
	common.program = c
	return common, nil
}

// augment reads the fields that the letters announce, and reports whether it knows them all.
func (e *cie) augment(letters []byte, c *fields) bool {
	var data fields
	for _, letter := range letters {
		switch letter {
		case 'z':
			e.augmented, data = true, c.part(c.ULEB())
		case 'R':
			e.pointerEncoding = data.U8()
		case 'P': // the personality routine
			data.pointer(data.U8() & pointerFormat)
		case 'L': // the encoding of the pointer to the exception table
			data.U8()
		case 'S':
			e.signal = true
		case 'B', 'G': // arm64's second signing key, and its tagged stack frames
		default:
			return false
		}
	}
	if data.Failed() {
		c.Fail()
	}
	return true
}
