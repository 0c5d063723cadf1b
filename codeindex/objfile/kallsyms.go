package objfile

import (
	"bytes"
	"iter"
	"math"
)

// Kallsyms is a kernel's symbols, as /proc/kallsyms or System.map lists them.
type Kallsyms struct {
	text  []byte
	table *symbolTable
}

// maxKernelFunction limits the reach of a symbol, since the list has no sizes and the last symbol
// of a module is followed by whatever was loaded next.
const maxKernelFunction = 128 << 10

// ParseKallsyms indexes the text, and keeps it. Addresses that the kernel hid are left out.
func ParseKallsyms(text []byte) *Kallsyms {
	k := &Kallsyms{text: text[:min(len(text), math.MaxInt32)]}
	entries := make([]tableEntry, 0, bytes.Count(k.text, []byte("\n"))+1)
	for line := range k.lines() {
		e := tableEntry{start: line.address, name: line.name, unsized: true, local: line.kind == 't'}
		if isCode := line.kind|0x20 == 't' || line.kind|0x20 == 'w'; isCode {
			e.size = maxKernelFunction
		}
		entries = append(entries, e)
	}
	k.table = newSymbolTable(entries, k.name)
	return k
}

// Function returns the function that holds a run-time address.
func (k *Kallsyms) Function(address uint64) (Symbol, bool) { return k.table.lookup(address) }

// Functions yields the function of each line of the text that has one.
func (k *Kallsyms) Functions() iter.Seq[Symbol] {
	return func(yield func(Symbol) bool) {
		for line := range k.lines() {
			if function, ok := k.Function(line.address); ok && !yield(function) {
				return
			}
		}
	}
}

// Address returns the address of a symbol, such as "_text".
func (k *Kallsyms) Address(name string) (uint64, bool) {
	for line := range k.lines() {
		if string(k.name(line.name)) == name {
			return line.address, true
		}
	}
	return 0, false
}

// kallsymsLine is a line such as "ffffffffc0a01000 t ext4_sync_fs\t[ext4]".
type kallsymsLine struct {
	address uint64
	kind    byte
	name    uint32 // an offset in the text
}

func (k *Kallsyms) lines() iter.Seq[kallsymsLine] {
	return func(yield func(kallsymsLine) bool) {
		offset := 0
		for line := range bytes.Lines(k.text) {
			address, digits := leadingHex(line)
			valid := address != 0 && len(line) > digits+3 && line[digits] == ' ' && line[digits+2] == ' '
			if valid && !yield(kallsymsLine{address, line[digits+1], uint32(offset + digits + 3)}) {
				return
			}
			offset += len(line)
		}
	}
}

func (k *Kallsyms) name(offset uint32) []byte {
	name := k.text[offset:]
	if end := bytes.IndexAny(name, " \t\r\n"); end >= 0 {
		return name[:end]
	}
	return name
}

func leadingHex(text []byte) (value uint64, digits int) {
	for _, c := range text {
		switch {
		case c-'0' < 10:
			value = value<<4 | uint64(c-'0')
		case c|0x20-'a' < 6:
			value = value<<4 | uint64(c|0x20-'a'+10)
		default:
			return value, digits
		}
		digits++
	}
	return value, digits
}
