package framestate

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"sort"
	"sync"

	"github.com/stackmend/stackmend/internal/memo"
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

	// fdes is by the entry's number.
	fdes memo.Flat[loadedFDE]
}

type loadedFDE struct {
	*FDE
	err error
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
	for offset := uint64(0); offset < uint64(len(x.section.Data)); {
		r, err := x.section.record(offset)
		if err != nil {
			x.scanErr = cmp.Or(x.scanErr, err)
			break
		}
		if r.isFDE {
			var fde FDE
			err := x.section.readFDE(&fde, r)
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

func (x *frameIndex) start(i int) uint64 {
	if x.scanned != nil {
		return x.scanned[i].start
	}
	return x.field(i * searchEntrySize)
}

func (x *frameIndex) offset(i int) uint64 {
	if x.scanned != nil {
		return x.scanned[i].offset
	}
	return x.field(i*searchEntrySize+4) - x.section.Address
}

func (x *frameIndex) field(at int) uint64 {
	return x.searchTable.Address + uint64(int32(binary.LittleEndian.Uint32(x.searchTable.Data[at:])))
}

func (x *frameIndex) find(address uint64) (*FDE, error) {
	i := sort.Search(x.len(), func(i int) bool { return x.start(i) > address }) - 1
	if i >= 0 {
		loaded := x.fdes.Get(uint64(i), func() loadedFDE { return x.load(i) })
		if loaded.err != nil {
			return nil, loaded.err
		}
		if fde := loaded.FDE; fde != nil && fde.Start <= address && address < fde.End {
			return fde, nil
		}
	}
	return nil, cmp.Or(x.scanErr, ErrNoEntry)
}

func (x *frameIndex) load(i int) loadedFDE {
	r, err := x.section.record(x.offset(i))
	if err != nil {
		return loadedFDE{err: err}
	}
	fde := new(FDE)
	err = x.section.readFDE(fde, r)
	if err == nil && fde.Start != x.start(i) {
		err = x.section.errorAt(r.offset, ErrDamaged, "the search table disagrees with the entry")
	}
	return loadedFDE{fde, err}
}
