package program

import (
	"cmp"
	"path"
	"strings"
	"sync"

	"github.com/stackmend/stackmend/internal/codeindex/objfile"
	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/internal/memo"
)

// linkage is the images of a program, and holds what is known of them.
type linkage struct {
	binaries func() []*Image
	main     memo.Lazy[*Function]
	bindings memo.Once[binding, []*Function]
	*tables
}

// tables hold what is known of single images, and so can serve several linkages.
type tables struct {
	// These are by image and address.
	functions, targets memo.Flat[*Function]
	sites              memo.Flat[*Site]
	glances            memo.Flat[Glance]

	imported  memo.Once[*Image, map[*Function]objfile.Places]
	callbacks memo.Once[*Image, []*Function]
	pointedAt memo.Once[pointedAtKey, pointedAt]
}

type binding struct{ symbol, version string }

func sharedLinkage(of *objfile.Linkage) *linkage {
	return (*of.Code.Get(func() any {
		l := &linkage{tables: new(tables)}
		l.binaries = sync.OnceValue(func() (images []*Image) {
			for _, binary := range of.Binaries {
				images = append(images, newSharedImage(binary, l))
			}
			return images
		})
		return l
	})).(*linkage)
}

func (x *Program) placedLinkage(process uint32) *linkage {
	return &linkage{tables: &x.tables, binaries: sync.OnceValue(func() (images []*Image) {
		for _, r := range x.Binaries(process) {
			images = append(images, x.placedImage(r))
		}
		return images
	})}
}

// bound returns the functions that a slot of the global offset table may point at, given the
// address of an instruction that uses it.
func (i *Image) bound(address, user uint64) []*Function {
	// The table lies outside the mapping of the code, but is moved by as much.
	at, ok := i.locate(user)
	if !ok {
		return nil
	}
	slot, ok := i.file.Slot(address - user + at)
	switch {
	case !ok:
		return nil
	case slot.Symbol == "":
		return i.implementations(slot.Address, slot.Indirect)
	}
	return i.linkage.definitions(slot.Symbol, slot.Version)
}

// Exported returns what the image's own binary exports under a name.
func (i *Image) Exported(symbol string) (functions []*Function) {
	_ = mapped.Guard(func() { functions = i.exported(symbol, "") })
	return functions
}

func (i *Image) exported(symbol, version string) []*Function {
	if i.file == nil {
		return nil
	}
	if export, ok := i.file.Export(symbol, version); ok {
		return i.implementations(export.Address, export.Indirect)
	}
	return nil
}

// definitions returns all that the binaries export under a name. A recording does not show
// the dynamic linker's search order, so which of them won is left open.
func (l *linkage) definitions(symbol, version string) []*Function {
	return l.bindings.Get(binding{symbol, version}, func() (functions []*Function) {
		for _, binary := range l.binaries() {
			functions = append(functions, binary.exported(symbol, version)...)
		}
		return functions
	})
}

// implementations returns the function at an address of the image's file or, if that is a resolver,
// those that it chooses among.
func (i *Image) implementations(at uint64, isResolver bool) []*Function {
	address, ok := i.addressOf(at)
	if !ok {
		return nil
	}
	f := i.target(address)
	if f != nil && isResolver {
		return f.addressesTaken()
	}
	return f.alone()
}

// Main returns the main function of the image's program, whose address the program's entry hands to
// the C library, or nil.
func (i *Image) Main() *Function {
	return *i.linkage.main.Get(func() (main *Function) {
		for _, binary := range i.linkage.binaries() {
			if binary.file == nil || strings.Contains(path.Base(binary.Path), ".so") {
				continue
			}
			_ = mapped.Guard(func() {
				for _, f := range binary.implementations(binary.file.Entry(), true) {
					if f.Name() == "main" {
						main = cmp.Or(main, f)
					}
				}
			})
		}
		return main
	})
}
