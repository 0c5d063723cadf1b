package objfile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"math"

	"github.com/stackmend/stackmend/internal/codeindex/objfile/internal/pclntab"
)

// The words of the Go runtime's moduledata that are needed to read its table.
const (
	moduleTable    = 0
	moduleNames    = 1 // the table's first part
	moduleText     = 22
	moduleFuncData = 40
	moduleWords    = 48
)

// goTable returns a Go program's own table of functions, or nil.
func (im *image) goTable() *pclntab.Table {
	if im.Class != elf.ELFCLASS64 || im.Data != elf.ELFDATA2LSB {
		return nil
	}
	module, ok := im.goModule()
	if !ok {
		return nil
	}
	// Since Go 1.26 go:func.* lies in the table's section, which tells its word wherever it moves.
	funcData, section := module[moduleFuncData], im.Section(".gopclntab")
	for _, word := range module[moduleFuncData:] {
		if inSection(section, word) {
			funcData = word
			break
		}
	}
	rest := func(address uint64) []byte { return im.bytesAt(address, math.MaxUint64) }
	return pclntab.New(rest(module[moduleTable]), module[moduleText], rest(funcData))
}

// goModule finds moduledata, which has no symbol in a stripped program, by how it begins: with a
// pointer to the table, and one to just after the table's header.
func (im *image) goModule() (module [moduleWords]uint64, ok bool) {
	const maxHeaderSize = 128
	for _, name := range []string{".go.module", ".noptrdata"} {
		for data := im.relocated(im.Section(name)); len(data) >= 8*moduleWords; data = data[8:] {
			table, names := im.word(data[8*moduleTable:]), im.word(data[8*moduleNames:])
			if table < names && names-table <= maxHeaderSize && bytes.HasPrefix(im.bytesAt(table, 8), []byte(pclntab.Magic)) {
				_, err := binary.Decode(data, im.ByteOrder, module[:])
				return module, err == nil
			}
		}
	}
	return module, false
}

// relocated returns a section's bytes with the pointers that some linkers leave to the loader.
func (im *image) relocated(s *elf.Section) []byte {
	data := bytes.Clone(im.contents(s))
	if len(data) == 0 {
		return nil
	}
	for address, r := range im.relocations() {
		if word := within(data, address-s.Addr, 8); len(word) == 8 && r.symbol == 0 {
			im.ByteOrder.PutUint64(word, r.addend)
		}
	}
	return data
}
