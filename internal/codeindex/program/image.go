package program

import (
	"cmp"
	"path"
	"strings"
	"sync/atomic"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/samples"
)

// Image is a binary or a piece of generated code, with addresses of its own. There are two kinds:
//
//   - A shared image is a binary among those that it is linked with, and has the addresses of its file.
//     It serves all processes that have loaded the same binaries.
//   - A placed image is one region, and has run-time addresses. All code of a process in which a runtime
//     has announced any is placed, as that code calls the rest by such addresses.
type Image struct {
	// Code is nil unless a runtime announced the code, and Path is empty unless it lies in a mapping.
	Code     *codeindex.Code
	Path     string
	Compiler Compiler

	id      uint64
	arch    samples.Arch
	linkage *linkage
	// file is nil unless a binary is at hand.
	file *objfile.File
	// These are nil in a shared image.
	region  *codeindex.Region
	program *Program
}

// Compiler says how an image's code was made, which decides what can be known of its indirect calls.
type Compiler uint8

const (
	// Native is C, C++, Rust and their like: a function that is called through a pointer has its
	// address taken somewhere in a binary.
	Native Compiler = iota
	// Managed is a binary of Go or Dart: all direct calls are in it, but no list of pointers.
	Managed
	// JIT is code that was announced by name. Nothing lists who may call it, and its calls may have
	// been patched since.
	JIT
)

// lastID numbers images and functions.
var lastID atomic.Uint64

func newSharedImage(binary objfile.Loaded, l *linkage) *Image {
	i := &Image{Path: binary.Path, id: lastID.Add(1), linkage: l}
	i.setFile(binary.File)
	return i
}

func newPlacedImage(x *Program, r *codeindex.Region, l *linkage) *Image {
	i := &Image{Code: r.Code, id: lastID.Add(1), arch: x.Arch, linkage: l, region: r, program: x}
	if r.Mapping != nil {
		i.Path = r.Mapping.Path
	}
	if file, err := r.File(); err == nil {
		i.setFile(file)
	}
	if i.Code != nil {
		i.Compiler = JIT
	}
	if i.hasOwnBytes() {
		i.arch = x.Arch
	}
	return i
}

func (i *Image) setFile(file *objfile.File) {
	i.file, i.arch = file, file.Arch()
	if !file.ListsPointers() {
		i.Compiler = Managed
	}
}

// Origin spreads the images over one space of addresses: to add it to an image's addresses keeps them
// apart, all but always, from other images' and from run-time addresses.
func (i *Image) Origin() uint64 {
	if i == nil || i.region != nil {
		return 0
	}
	return 1<<63 | i.id<<36
}

// Birth returns when the image's code came to be, or 0 if that differs between processes.
func (i *Image) Birth() (since int64) {
	if i.region != nil {
		_, since = i.region.Home()
	}
	return since
}

// locate returns where in the image's file one of its addresses lies.
func (i *Image) locate(address uint64) (at uint64, ok bool) {
	if i.region == nil {
		return address, true
	}
	_, at, ok = i.region.Locate(address)
	return at, ok
}

// addressOf is the inverse of locate.
func (i *Image) addressOf(at uint64) (address uint64, ok bool) {
	if i.region == nil {
		return at, true
	}
	return i.addressIn(i.region.Mapping, at)
}

// addressIn returns where a mapping of the image's file has one of the file's addresses.
func (i *Image) addressIn(m *codeindex.Mapping, at uint64) (address uint64, ok bool) {
	offset, ok := i.file.Offset(at)
	return offset - m.Offset + m.Start, ok && offset-m.Offset < m.Size
}

func (i *Image) hasOwnBytes() bool { return i.Code != nil && len(i.Code.Bytes) > 0 }

// bytesAt returns up to size bytes of code from an address on.
func (i *Image) bytesAt(address, size uint64) []byte {
	if i.hasOwnBytes() {
		code := i.Code.Bytes[min(address-i.Code.Start, uint64(len(i.Code.Bytes))):]
		return code[:min(size, uint64(len(code)))]
	}
	if at, ok := i.locate(address); ok {
		return i.file.Bytes(at, size)
	}
	return nil
}

// SymbolName returns the linker's or the runtime's name for the function at an address, or "".
func (i *Image) SymbolName(address uint64) string {
	if i.region != nil {
		return SymbolName(i.region, address)
	}
	symbol, _ := i.file.Function(address)
	return symbol.Name
}

// SymbolName is [Image.SymbolName] for a run-time address of a region.
func SymbolName(r *codeindex.Region, address uint64) string {
	if r.Code != nil {
		return cmp.Or(r.Code.SystemName, r.Code.Name)
	}
	if file, at, ok := r.Locate(address); ok {
		symbol, _ := file.Function(at)
		return symbol.Name
	}
	return ""
}

// IsDynamicLinker reports whether the image is the dynamic linker, which a call through the PLT
// enters once, to bind its target.
func (i *Image) IsDynamicLinker() bool { return strings.HasPrefix(path.Base(i.Path), "ld-") }
