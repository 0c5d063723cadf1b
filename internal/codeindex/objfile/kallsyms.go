package objfile

import (
	"bytes"
	"iter"
	"math"
	"sync"
)

// Kallsyms is a kernel's symbols, as /proc/kallsyms or System.map lists them.
type Kallsyms struct {
	text  []byte
	table *symbolTable
	// hidden is set if the list has no addresses, as when an unprivileged user has read it.
	hidden       bool
	moduleStarts func() map[string]uint64
}

// maxKernelFunction limits the reach of a symbol, since the list has no sizes and the last symbol
// of a module is followed by whatever was loaded next.
const maxKernelFunction = 128 << 10

// ParseKallsyms indexes the text, and keeps it. Addresses that the kernel hid are left out.
func ParseKallsyms(text []byte) *Kallsyms {
	k := &Kallsyms{text: bytes.TrimPrefix(text[:min(len(text), math.MaxInt32)], []byte("\ufeff"))}
	entries := make([]tableEntry, 0, bytes.Count(k.text, []byte("\n"))+1)
	for line := range k.lines() {
		e := tableEntry{Start: line.address, End: line.address,
			Value: symbolInfo{name: line.name, unsized: true, local: line.kind == 't'}}
		if line.isCode() {
			e.End += maxKernelFunction
		}
		entries = append(entries, e)
	}
	k.table, k.hidden = newSymbolTable(entries, k.name), len(entries) == 0
	k.moduleStarts = sync.OnceValue(k.findModuleStarts)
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

// functionsOf finds the functions of one module, or with "" those of the kernel's image.
func (k *Kallsyms) functionsOf(module string) finder {
	return func(address uint64) (Symbol, bool) {
		if e := k.table.find(address); e == nil || string(k.module(e.Value.name)) != module {
			return Symbol{}, false
		}
		return k.Function(address)
	}
}

func (k *Kallsyms) findModuleStarts() map[string]uint64 {
	starts := map[string]uint64{}
	for line := range k.lines() {
		if module := k.module(line.name); len(module) > 0 && line.isCode() {
			if start, ok := starts[string(module)]; !ok || line.address < start {
				starts[string(module)] = line.address
			}
		}
	}
	return starts
}

// kallsymsLine is a line such as "ffffffffc0a01000 t ext4_sync_fs\t[ext4]".
type kallsymsLine struct {
	address uint64
	kind    byte
	name    uint32 // an offset in the text
}

func (l kallsymsLine) isCode() bool {
	return l.kind == 't' || l.kind == 'T' || l.kind == 'w' || l.kind == 'W'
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

// module returns the module of the symbol whose name is at an offset.
func (k *Kallsyms) module(offset uint32) []byte {
	line, _, _ := bytes.Cut(k.text[offset:], []byte("\n"))
	_, rest, _ := bytes.Cut(line, []byte("["))
	module, _, _ := bytes.Cut(rest, []byte("]"))
	return module
}

// hexValues has each digit's value plus one.
var hexValues = [256]byte{
	'0': 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
	'a': 11, 12, 13, 14, 15, 16,
}

func leadingHex(text []byte) (value uint64, digits int) {
	for ; digits < len(text) && hexValues[text[digits]] != 0; digits++ {
		value = value<<4 | uint64(hexValues[text[digits]]-1)
	}
	return value, digits
}
