package objfile

import (
	"cmp"
	"debug/elf"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/internal/radix"
)

// Places is a set of the places in which a binary keeps pointers to one function.
type Places uint64

const (
	// Loose is any place but a vtable: a register, a variable, a C structure.
	Loose Places = 1 << 63
	// Anywhere is the set of all places.
	Anywhere = ^Places(0)
)

// VTableEntry is the place of the words at one index of all vtables. Some indexes share a place.
func VTableEntry(index int) Places { return 1 << (index % 63) }

// Pointers lists the functions whose address a binary takes. No others can be called through a
// pointer that it made.
type Pointers struct {
	// Own has the binary's own functions by their start, and Imported those that it has by name.
	Own      map[uint64]Places
	Imported map[Slot]Places
}

// maxScanned is the most code that is scanned for pointers. A larger binary would take longer than all
// else in a run, and has too many pointers for them to single out a callee.
const maxScanned = 8 << 20

// IsTooLargeToScan reports whether [File.Pointers] leaves the binary unread.
func (f *File) IsTooLargeToScan() bool {
	var size uint64
	for _, s := range f.segments {
		if s.Flags&elf.PF_X != 0 {
			size += s.Filesz
		}
	}
	return size > maxScanned
}

// references are the indexes of who refers to a file's functions, which take a scan of all of it.
type references struct {
	pointers  memo.Lazy[Pointers]
	callbacks memo.Lazy[[]uint64]
	calls     memo.Lazy[callIndex]
}

// Pointers returns the functions whose address the binary takes, in its data or in its code.
func (f *File) Pointers() *Pointers {
	return f.routines.pointers.Get(func() Pointers {
		p := Pointers{Own: map[uint64]Places{}, Imported: map[Slot]Places{}}
		if f.binary != nil && f.Arch() != "" && !f.IsTooLargeToScan() {
			_ = guarded(func() bool {
				f.addPointersInData(&p)
				f.addPointersInCode(&p)
				return true
			})
		}
		return p
	})
}

// FramelessCallbacks returns the starts of the functions among [File.Pointers] that make a call with
// no frame record, in order. Code that is built with frame pointers has none. If the pointers are more
// than is worth reading, it returns none either.
func (f *File) FramelessCallbacks() []uint64 {
	const maxRead = 500
	return *f.routines.callbacks.Get(func() []uint64 {
		if len(f.Pointers().Own) > maxRead {
			return nil
		}
		return slices.DeleteFunc(slices.Sorted(maps.Keys(f.Pointers().Own)), func(start uint64) bool {
			return !guarded(func() bool { return f.callsWithoutFrame(start) })
		})
	})
}

func (f *File) callsWithoutFrame(address uint64) bool {
	routine, _ := f.Routine(address)
	return routine != nil && !routine.LeavesOnlyInFrame() && slices.ContainsFunc(routine.Calls(), func(c framestate.Call) bool { return !c.Tail && c.FP == framestate.FPCallers })
}

func (p *Pointers) add(to Slot, place Places) {
	if to.Symbol == "" {
		p.Own[to.Address] |= place
	} else {
		p.Imported[to] |= place
	}
}

func (f *File) addPointersInCode(p *Pointers) {
	absolute, variants := f.binary.Type == elf.ET_EXEC, f.variants()
	for start, code := range f.codeSegments {
		framestate.ScanAddresses(f.Arch(), code, start, absolute, func(address uint64) {
			to := Slot{Address: address}
			if f.dynamic.inOffsetTable(address) {
				to, _ = f.dynamic.slot(address)
			}
			if f.mayBeFunction(to) && !to.Indirect && !variants[to.Address] {
				p.add(to, Loose)
			}
		})
	}
}

// variants returns the functions that resolvers choose among, such as memcpy for each processor. Their
// addresses are taken for the GOT's sake, and calls through that are not indirect to us.
func (f *File) variants() map[uint64]bool {
	var resolvers []uint64
	for at := range f.dynamic.slots() {
		if slot, _ := f.dynamic.slot(at); slot.Indirect {
			resolvers = append(resolvers, slot.Address)
		}
	}
	for i := range f.dynamic.len() {
		if symbol := f.dynamic.at(i); elf.ST_TYPE(symbol.info) == elf.STT_GNU_IFUNC {
			resolvers = append(resolvers, symbol.value)
		}
	}
	variants := map[uint64]bool{}
	for _, resolver := range resolvers {
		if routine, _ := f.Routine(resolver); routine != nil {
			for _, address := range routine.AddressesTaken() {
				variants[address] = true
			}
		}
	}
	return variants
}

// codeSegments yields the address and the bytes of each executable segment.
func (f *File) codeSegments(yield func(uint64, []byte) bool) {
	for _, s := range f.binary.Progs {
		if s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 && !yield(s.Vaddr, f.Bytes(s.Vaddr, s.Filesz)) {
			return
		}
	}
}

// mayBeFunction tells a pointer to a function from one to data, and from a jump table's entry.
func (f *File) mayBeFunction(to Slot) bool {
	switch {
	case to.Symbol != "":
		return !strings.HasPrefix(to.Symbol, "_ZT") // vtables and type information
	case !f.IsCode(to.Address):
		return false
	case f.starts.has(to.Address):
		return true
	case len(f.starts.table) > 0 && !f.inPLT(to.Address) && !f.isGo():
		return false
	}
	symbol, ok := f.Function(to.Address)
	return ok && symbol.Start == to.Address
}

// dataPointer is a word of a binary's data that holds an address once it is loaded.
type dataPointer struct {
	at uint64
	to Slot
}

// loadedData reads a binary's data as the dynamic linker leaves it.
type loadedData struct {
	*File
	// relocated is sorted by place.
	relocated []radix.Item[relocation]
}

func (f *File) addPointersInData(p *Pointers) {
	data := loadedData{File: f}
	for at, r := range f.binary.relocations() {
		if !f.dynamic.inOffsetTable(at) {
			data.relocated = memo.Append(data.relocated, radix.Item[relocation]{Key: at, Value: r})
		}
	}
	data.relocated = radix.Sort(data.relocated)
	var pointers []dataPointer
	for _, r := range data.relocated {
		if to := f.dynamic.target(r.Value); f.mayBeFunction(to) {
			pointers = memo.Append(pointers, dataPointer{r.Key, to})
		}
	}
	pointers = append(pointers, data.pointersInPlace()...)
	slices.SortFunc(pointers, func(a, b dataPointer) int { return cmp.Compare(a.at, b.at) })

	// A vtable is a run of pointers to functions, behind a header.
	var index int
	var inVTable bool
	for i, d := range pointers {
		index++
		if i == 0 || pointers[i-1].at+wordSize != d.at {
			index, inVTable = data.firstIndex(d)
		}
		if inVTable {
			p.add(d.to, VTableEntry(index))
		} else {
			p.add(d.to, Loose)
		}
	}
}

const wordSize = 8

// target returns what a relocation of data points at.
func (d *dynamic) target(r relocation) Slot {
	if r.symbol == 0 || int(r.symbol) >= d.len() {
		return Slot{Address: r.addend}
	}
	symbol := d.at(int(r.symbol))
	if symbol.section != elf.SHN_UNDEF {
		return Slot{Address: symbol.value + r.addend}
	}
	version, _ := d.version(int(r.symbol))
	return Slot{Symbol: string(d.name(symbol)), Version: version}
}

// pointersInPlace finds the pointers to functions that stand in the file as they are: all those of
// a program with fixed addresses, and those whose relocations are packed.
func (d loadedData) pointersInPlace() (pointers []dataPointer) {
	for _, s := range d.binary.Sections {
		isData := s.Flags&(elf.SHF_ALLOC|elf.SHF_EXECINSTR) == elf.SHF_ALLOC && s.Type != elf.SHT_DYNAMIC &&
			(s.Flags&elf.SHF_WRITE != 0 || s.Type == elf.SHT_PROGBITS && d.binary.Type == elf.ET_EXEC)
		if !isData || d.dynamic.inOffsetTable(s.Addr) {
			continue
		}
		data := d.binary.contents(s)
		for i := int(-s.Addr % wordSize); i+wordSize <= len(data); i += wordSize {
			at, value := s.Addr+uint64(i), d.binary.word(data[i:])
			if value == 0 || value >= 1<<32 || !d.IsCode(value) {
				continue
			}
			if _, isRelocated := d.relocationAt(at); !isRelocated && d.mayBeFunction(Slot{Address: value}) {
				pointers = append(pointers, dataPointer{at, Slot{Address: value}})
			}
		}
	}
	return pointers
}

func (d loadedData) relocationAt(at uint64) (r relocation, ok bool) {
	i, ok := slices.BinarySearchFunc(d.relocated, at, func(r radix.Item[relocation], at uint64) int { return cmp.Compare(r.Key, at) })
	if ok {
		r = d.relocated[i].Value
	}
	return r, ok
}

func (d loadedData) word(at uint64) Slot {
	if r, isRelocated := d.relocationAt(at); isRelocated {
		return d.dynamic.target(r)
	}
	if b := d.Bytes(at, wordSize); len(b) == wordSize {
		return Slot{Address: d.binary.word(b)}
	}
	return Slot{}
}

// firstIndex returns the index by which calls read the first pointer of a run, if the two words
// before it are a vtable's header.
//
//	C++:   offset to top, type information or 0 | functions, from index 0
//	Rust:  destructor, size, alignment          | functions, from index 3
func (d loadedData) firstIndex(first dataPointer) (index int, inVTable bool) {
	const maxObjectSize, maxAlignment = 1 << 20, 4096
	before, last := d.word(first.at-2*wordSize), d.word(first.at-wordSize)
	name := func() string {
		symbol, _ := d.Function(first.to.Address)
		return cmp.Or(first.to.Symbol, symbol.Name)
	}
	switch {
	case before.Symbol != "":
		return 0, false
	case -before.Address < maxObjectSize && (d.isTypeInfo(last) || last == Slot{} && strings.HasPrefix(name(), "_Z")):
		return 0, true
	case bits.OnesCount64(last.Address) == 1 && last.Address <= maxAlignment && before.Address%last.Address == 0:
		return 3, before.Address < maxObjectSize && isRustName(name())
	}
	return 0, false
}

// isTypeInfo recognizes C++'s type information by its second word, which points at a mangled name.
func (d loadedData) isTypeInfo(to Slot) bool {
	if to.Symbol != "" || to.Address == 0 {
		return strings.HasPrefix(to.Symbol, "_ZTI")
	}
	name := d.word(to.Address + wordSize)
	text := d.Bytes(name.Address, 1)
	return name.Address != 0 && len(text) == 1 && strings.IndexByte("123456789NSZ*", text[0]) >= 0
}

// isRustName knows both of Rust's manglings. The older one is C++'s with a hash at its end.
func isRustName(name string) bool {
	return strings.HasPrefix(name, "_R") || strings.HasPrefix(name, "_ZN") && strings.Contains(name, "17h")
}
