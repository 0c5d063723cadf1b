package objfile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/samples"
)

const pltSuffix = "@plt"

// stubDecoder returns the slot of the global offset table that the stub at the start of code jumps
// through, and the length of the instructions that say so. The length is 0 if there is no stub.
type stubDecoder func(code []byte, address uint64) (slot uint64, length int)

// pltSections returns the sections of the procedure linkage table: .plt, .plt.sec, .iplt and so on.
func (im *image) pltSections() []*elf.Section {
	return slices.DeleteFunc(slices.Clone(im.Sections), func(s *elf.Section) bool {
		return s.Name != ".iplt" && s.Name != ".plt" && !strings.HasPrefix(s.Name, ".plt.")
	})
}

func (f *File) inPLT(address uint64) bool {
	return slices.ContainsFunc(f.plt, func(s *elf.Section) bool { return inSection(s, address) })
}

// readStubs names each stub by the slot that it uses, which holds for every linker's layout.
func (f *File) readStubs() *symbolTable {
	decode, alignment := stubDecoder(decodeStubAMD64), 8
	if f.Arch() == samples.ARM64 {
		decode, alignment = decodeStubARM64, 4
	}
	var entries []tableEntry
	var slots []Slot
	for _, s := range f.plt {
		code := f.binary.contents(s)
		for at := 0; at < len(code); {
			start := s.Addr + uint64(at)
			address, length := decode(code[at:], start)
			if slot, ok := f.dynamic.slot(address); ok && length > 0 {
				entries = append(entries, tableEntry{Start: start, End: s.Addr + s.Size,
					Value: symbolInfo{name: uint32(len(slots)), unsized: true}})
				slots = append(slots, slot)
			}
			at += (max(length, 1) + alignment - 1) / alignment * alignment
		}
	}
	return newSymbolTable(entries, func(i uint32) []byte {
		if slots[i].Symbol != "" {
			return []byte(slots[i].Symbol + pltSuffix)
		}
		// A resolver has the name of the function that it picks an implementation for.
		if target, ok := f.symbol(slots[i].Address); ok {
			return []byte(target.Name + pltSuffix)
		}
		return nil
	})
}

// decodeStubAMD64 reads: endbr64?; mov $index, %r11d? (mold); bnd? jmp *slot(%rip).
func decodeStubAMD64(code []byte, address uint64) (slot uint64, length int) {
	rest := bytes.TrimPrefix(code, []byte("\xf3\x0f\x1e\xfa"))
	if bytes.HasPrefix(rest, []byte("\x41\xbb")) {
		rest = within(rest, 6, uint64(len(rest)))
	}
	rest = bytes.TrimPrefix(rest, []byte("\xf2"))
	if len(rest) < 6 || !bytes.HasPrefix(rest, []byte("\xff\x25")) {
		return 0, 0
	}
	length = len(code) - len(rest) + 6
	return address + uint64(length) + uint64(int32(binary.LittleEndian.Uint32(rest[2:]))), length
}

// decodeStubARM64 reads: bti c?; adrp x16, page; ldr x17, [x16, offset].
func decodeStubARM64(code []byte, address uint64) (slot uint64, length int) {
	rest := bytes.TrimPrefix(code, []byte("\x5f\x24\x03\xd5"))
	if len(rest) < 8 {
		return 0, 0
	}
	adrp, ldr := binary.LittleEndian.Uint32(rest), binary.LittleEndian.Uint32(rest[4:])
	if adrp&0x9f00001f != 0x90000010 || ldr&0xffc003ff != 0xf9400211 {
		return 0, 0
	}
	skipped := len(code) - len(rest)
	pages := int64(int32(adrp<<8)>>13)<<2 | int64(adrp>>29&3)
	return (address+uint64(skipped))&^0xfff + uint64(pages<<12) + uint64(ldr>>10&0xfff)*8, skipped + 8
}
