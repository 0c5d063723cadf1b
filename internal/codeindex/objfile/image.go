package objfile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/internal/cursor"
)

// image is the bytes of an ELF file with its headers parsed. Package elf reads only the headers:
// its accessors copy whole tables, where a profile needs a few entries.
type image struct {
	*elf.File
	// data is the image, and whole the file that it lies in.
	data, whole []byte
	buildID     string
	// path and identity are zero unless the image is a file of this machine.
	path     string
	identity identity
	// base is where the image starts in its file. It is not 0 for a Dart executable's snapshot.
	base uint64
	// snapshot is the image that a Dart executable carries, or nil.
	snapshot *image
}

func parseImage(data []byte) (*image, error) {
	im, err := parseHeaders(data)
	if err == nil {
		im.snapshot = appendedSnapshot(data)
	}
	return im, err
}

func parseHeaders(data []byte) (*image, error) {
	if !bytes.HasPrefix(data, []byte(elf.ELFMAG)) {
		return nil, errNotELF
	}
	headers, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("damaged ELF file: %w", err)
	}
	im := &image{File: headers, data: data, whole: data}
	im.buildID = im.findBuildID()
	return im, nil
}

// within returns what data holds of the given range.
func within(data []byte, offset, size uint64) []byte {
	if offset >= uint64(len(data)) {
		return nil
	}
	data = data[offset:]
	size = min(size, uint64(len(data)))
	return data[:size:size]
}

// cString returns the string at an offset in a string table, without copying it.
func cString(table []byte, offset uint64) []byte {
	text, _, _ := bytes.Cut(within(table, offset, uint64(len(table))), []byte{0})
	return text
}

// contents returns a section's bytes as they are in the file. The section may be nil.
func (im *image) contents(s *elf.Section) []byte {
	if s == nil || s.Type == elf.SHT_NOBITS {
		return nil
	}
	return within(im.data, s.Offset, s.FileSize)
}

func (im *image) named(name string) []byte { return im.contents(im.Section(name)) }

// linked returns the bytes of the section that s refers to, such as a symbol table's strings.
func (im *image) linked(s *elf.Section) []byte {
	if s == nil || int(s.Link) >= len(im.Sections) {
		return nil
	}
	return im.contents(im.Sections[s.Link])
}

func inSection(s *elf.Section, address uint64) bool { return s != nil && address-s.Addr < s.Size }

// hasCode tells a binary from a debug file, whose code sections are empty shells.
func (im *image) hasCode() bool {
	return !slices.ContainsFunc(im.Sections, func(s *elf.Section) bool {
		return s.Flags&elf.SHF_EXECINSTR != 0 && s.Type == elf.SHT_NOBITS
	})
}

func (im *image) hasSymbols() bool { return im.contents(im.SectionByType(elf.SHT_SYMTAB)) != nil }

func (im *image) hasDWARF() bool {
	return im.Data == elf.ELFDATA2LSB && (im.named(".debug_info") != nil || im.named(".zdebug_info") != nil)
}

// bytesAt returns up to size bytes from a virtual address on.
func (im *image) bytesAt(address, size uint64) []byte {
	for _, p := range im.Progs {
		if at := address - p.Vaddr; p.Type == elf.PT_LOAD && at < p.Filesz {
			return within(im.data, p.Off+at, min(size, p.Filesz-at))
		}
	}
	return nil
}

func (im *image) wordSize() int {
	if im.Class == elf.ELFCLASS32 {
		return 4
	}
	return 8
}

func (im *image) order() cursor.Order { return cursor.Order{Big: im.Data == elf.ELFDATA2MSB} }

func (im *image) word(b []byte) uint64 {
	if im.Class == elf.ELFCLASS32 {
		return uint64(im.order().U32(b))
	}
	return im.order().U64(b)
}

// findBuildID prefers sections to segments, whose offsets are not kept up in a debug file.
func (im *image) findBuildID() string {
	for _, s := range im.Sections {
		if s.Type == elf.SHT_NOTE {
			if id := buildIDInNotes(im.contents(s), im.ByteOrder); id != "" {
				return id
			}
		}
	}
	for _, p := range im.Progs {
		if p.Type == elf.PT_NOTE {
			if id := buildIDInNotes(within(im.data, p.Off, p.Filesz), im.ByteOrder); id != "" {
				return id
			}
		}
	}
	return ""
}

// buildIDInNotes searches a run of notes: three words (name size, data size, type), then the name
// and the data, each padded to four bytes.
func buildIDInNotes(notes []byte, order binary.ByteOrder) string {
	const headerSize, typeBuildID = 12, 3
	for len(notes) >= headerSize {
		nameSize, size := uint64(order.Uint32(notes)), uint64(order.Uint32(notes[4:]))
		start := headerSize + (nameSize+3)&^3
		if order.Uint32(notes[8:]) == typeBuildID && string(within(notes, headerSize, nameSize)) == "GNU\x00" {
			return hex.EncodeToString(within(notes, start, size))
		}
		notes = within(notes, start+(size+3)&^3, uint64(len(notes)))
	}
	return ""
}

// sameBuildID allows for recorders, which keep 20 bytes of an id and pad a shorter one with zeros.
func sameBuildID(recorded, actual string) bool {
	const keptDigits = 40
	if len(recorded) == keptDigits && len(actual) > keptDigits {
		actual = actual[:keptDigits]
	}
	padding, ok := strings.CutPrefix(recorded, actual)
	return ok && actual != "" && strings.Trim(padding, "0") == ""
}
