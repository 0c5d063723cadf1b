package table

import (
	"cmp"
	"encoding/binary"

	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/internal/validtext"
	"github.com/stackmend/stackmend/samples"
	"github.com/zeebo/xxh3"
)

// entry is an item of the frames column: one function of a frame, inlined or not.
type entry struct {
	function, file, tier, module, buildID string
	line                                  int
	address, offset                       uint64
	origin                                samples.Origin

	hasName, hasAddress, hasOffset, inlined, checked bool
}

// appendEntries appends the entries of a frame, innermost first.
func appendEntries(dst []entry, f *samples.Frame) []entry {
	e := entry{origin: f.Origin, hasName: len(f.Lines) > 0}
	if f.HasAddress() && f.Address.Raw != samples.Withheld {
		e.address, e.hasAddress = f.Address.Raw, true
	}
	if f.Module != nil {
		e.module, e.buildID = validtext.String(f.Module.Path), validtext.String(f.Module.BuildID)
	}
	if f.Module != nil && e.hasAddress {
		e.offset, e.hasOffset = f.Address.Raw-f.Module.Start+f.Module.Offset, true
	}
	lines := f.Shown()
	for i, line := range lines {
		e.function, e.file, e.tier = validtext.String(line.Function), validtext.String(line.File), validtext.String(line.Tier)
		e.line, e.inlined = line.Line, i < len(lines)-1
		e.checked = e.inlined || f.Checked
		dst = memo.Append(dst, e)
	}
	return dst
}

// hash is the entry's share in a stack_id. It covers only what stays the same from run to run and from
// host to host. Stored stack_ids depend on it.
func (e *entry) hash() uint64 {
	identity := make([]byte, 0, 512)
	if e.hasName {
		identity = append(append(append(identity, e.function...), 0), e.file...)
		return xxh3.Hash(binary.LittleEndian.AppendUint64(identity, uint64(e.line)))
	}
	identity = append(append(identity, 0), cmp.Or(e.buildID, e.module)...)
	return xxh3.Hash(binary.LittleEndian.AppendUint64(identity, e.offset))
}

// stackID joins the hashes of a stack's entries.
func stackID(hashes []uint64) uint64 { return xxh3.Hash(memo.Bytes(hashes)) }
