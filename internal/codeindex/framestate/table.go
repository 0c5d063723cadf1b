package framestate

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"sort"
	"sync"

	"github.com/stackmend/stackmend/samples"
)

// The ways in which a look-up in call frame information fails. Test for them with [errors.Is].
var (
	ErrNoEntry     = errors.New("no call frame information")
	ErrDamaged     = errors.New("damaged call frame information")
	ErrUnsupported = errors.New("call frame rule cannot be evaluated")
)

// Section is a section's bytes and the address of the first. It may be empty.
type Section struct {
	Address uint64
	Data    []byte
}

// Sections are a binary's call frame information.
type Sections struct {
	EHFrame, EHFrameHdr Section
	// DebugFrame, if not nil, loads .debug_frame. It is called at most once, when .eh_frame
	// first fails to give an entry.
	DebugFrame func() []byte
}

// Table finds the call frame information for an address.
type Table struct {
	ehFrame, debugFrame func() *frameIndex
}

// NewTable returns the table of a binary. It reads nothing yet.
func NewTable(arch samples.Arch, sections Sections) *Table {
	return &Table{
		ehFrame: sync.OnceValue(func() *frameIndex {
			index := &frameIndex{
				section:     frameSection{Section: sections.EHFrame, arch: arch},
				searchTable: readSearchTable(sections.EHFrameHdr),
			}
			if len(index.searchTable.Data) == 0 {
				index.scan()
			}
			return index
		}),
		debugFrame: sync.OnceValue(func() *frameIndex {
			index := &frameIndex{section: frameSection{arch: arch, debug: true}}
			if sections.DebugFrame != nil {
				index.section.Data = sections.DebugFrame()
			}
			index.scan()
			return index
		}),
	}
}

// Find returns the entry that covers an attribution address, the same one for all that it covers.
func (t *Table) Find(address uint64) (*FDE, error) {
	fde, err := t.ehFrame().find(address)
	if err == nil {
		return fde, nil
	}
	fde, debugErr := t.debugFrame().find(address)
	if errors.Is(debugErr, ErrNoEntry) {
		return nil, err
	}
	return fde, debugErr
}

// frameIndex finds a section's FDEs by address, through the linker's search table or else by a
// scan of the section.
type frameIndex struct {
	section frameSection

	// searchTable holds the entries of .eh_frame_hdr, and the address that they are relative to.
	searchTable Section

	scanned []indexEntry
	// scanErr is the first damage that the scan met. It may have hidden any entry.
	scanErr error

	fdes sync.Map // by offset
}

type indexEntry struct {
	start, offset uint64
}

// searchEntrySize is the size of a function's start and its FDE's address, in the one encoding
// that linkers write.
const searchEntrySize = 8

// readSearchTable returns the entries of .eh_frame_hdr, or none if it is of no use.
func readSearchTable(header Section) Section {
	c := header.fieldsAt(0)
	version, frameEncoding, countEncoding, entryEncoding := c.U8(), c.U8(), c.U8(), c.U8()
	c.pointer(frameEncoding)
	count := c.pointer(countEncoding)
	if version != 1 || entryEncoding != pointerFromSection|pointerS32 {
		return Section{}
	}
	return Section{Address: header.Address, Data: c.Array(count, searchEntrySize)}
}

func (x *frameIndex) scan() {
	cies := map[uint64]*cie{}
	for offset := uint64(0); offset < uint64(len(x.section.Data)); {
		r, err := x.section.record(offset)
		if err != nil {
			x.scanErr = cmp.Or(x.scanErr, err)
			break
		}
		if r.isFDE {
			var fde FDE
			err := x.section.readFDE(&fde, r, cies)
			x.scanErr = cmp.Or(x.scanErr, err)
			// Linkers leave the entries of discarded functions in .debug_frame, at address 0.
			if err == nil && fde.End > fde.Start && (fde.Start != 0 || !x.section.debug) {
				x.scanned = append(x.scanned, indexEntry{fde.Start, offset})
			}
		}
		offset = r.next
	}
	slices.SortStableFunc(x.scanned, func(a, b indexEntry) int { return cmp.Compare(a.start, b.start) })
}

func (x *frameIndex) len() int {
	return len(x.scanned) + len(x.searchTable.Data)/searchEntrySize
}

func (x *frameIndex) entry(i int) indexEntry {
	if x.scanned != nil {
		return x.scanned[i]
	}
	field := func(at int) uint64 {
		return x.searchTable.Address + uint64(int32(binary.LittleEndian.Uint32(x.searchTable.Data[at:])))
	}
	return indexEntry{field(i * searchEntrySize), field(i*searchEntrySize+4) - x.section.Address}
}

func (x *frameIndex) find(address uint64) (*FDE, error) {
	i := sort.Search(x.len(), func(i int) bool { return x.entry(i).start > address }) - 1
	if i >= 0 {
		fde, err := x.load(x.entry(i))
		if err != nil {
			return nil, err
		}
		if fde.Start <= address && address < fde.End {
			return fde, nil
		}
	}
	return nil, cmp.Or(x.scanErr, ErrNoEntry)
}

func (x *frameIndex) load(entry indexEntry) (*FDE, error) {
	if fde, ok := x.fdes.Load(entry.offset); ok {
		return fde.(*FDE), nil
	}
	r, err := x.section.record(entry.offset)
	if err != nil {
		return nil, err
	}
	fde := new(FDE)
	if err := x.section.readFDE(fde, r, map[uint64]*cie{}); err != nil {
		return nil, err
	}
	if fde.Start != entry.start {
		return nil, x.section.errorAt(entry.offset, ErrDamaged, "the search table disagrees with the entry")
	}
	stored, _ := x.fdes.LoadOrStore(entry.offset, fde)
	return stored.(*FDE), nil
}
