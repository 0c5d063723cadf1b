package buffer

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// frameItem is an item of a sample's "frames". With nothing but an address, it is looked up like a
// caller. Otherwise it is a named frame, or a function that is inlined into the next item.
type frameItem struct {
	name    maybe[string]
	line    samples.Line
	inlined bool
	address maybe[uint64]

	// The rest is for what other profilers know of a frame.
	kind    maybe[samples.Kind]
	origin  maybe[samples.Origin]
	checked bool
	module  samples.Module
}

func frameTable() *table[frameItem] {
	type item = frameItem
	kinds := oneOf[samples.Kind]("r", "e", "c")
	var origins []string
	for origin := range samples.Visitor + 1 {
		origins = append(origins, origin.String())
	}
	return newTable("frame", item{},
		optional("name", maybeOf(text()), func(f *item) *maybe[string] { return &f.name }),
		optional("file", text(), func(f *item) *string { return &f.line.File }),
		optional("line", integer[int](), func(f *item) *int { return &f.line.Line }),
		optional("address", maybeOf(address()), func(f *item) *maybe[uint64] { return &f.address }),
		optional("start_line", integer[int](), func(f *item) *int { return &f.line.StartLine }),
		optional("system_name", text(), func(f *item) *string { return &f.line.SystemName }),
		optional("tier", text(), func(f *item) *string { return &f.line.Tier }),
		optional("inlined", boolean(), func(f *item) *bool { return &f.inlined }),
		optional("address_kind", maybeOf(kinds), func(f *item) *maybe[samples.Kind] { return &f.kind }),
		optional("origin", maybeOf(oneOf[samples.Origin](origins...)), func(f *item) *maybe[samples.Origin] { return &f.origin }),
		optional("checked", boolean(), func(f *item) *bool { return &f.checked }),
		optional("module", text(), func(f *item) *string { return &f.module.Path }),
		optional("build_id", text(), func(f *item) *string { return &f.module.BuildID }),
		optional("module_start", address(), func(f *item) *uint64 { return &f.module.Start }),
		optional("module_size", integer[uint64](), func(f *item) *uint64 { return &f.module.Size }),
		optional("module_offset", address(), func(f *item) *uint64 { return &f.module.Offset }),
		optional("module_is_main", boolean(), func(f *item) *bool { return &f.module.Main }),
	)
}

// isAddress reports whether the item is nothing but an address.
func (f *frameItem) isAddress() bool { return f.address.given && *f == frameItem{address: f.address} }

func (f *frameItem) check() error {
	switch {
	case f.name.given || f.isAddress():
		return nil
	case f.inlined || f.line != samples.Line{} || f.origin.value == samples.Gap || f.origin.value == samples.Label:
		return errors.New(`"name" is missing`)
	case f.module.Path == "" && !f.origin.given:
		return errors.New(`a frame needs a "name", or else nothing but an "address"`)
	}
	return nil
}

// namedFrame joins an item and the inlined ones before it.
func namedFrame(items []frameItem) samples.Frame {
	last := &items[len(items)-1]
	frame := samples.Frame{Address: samples.Address{Kind: samples.Named}, Origin: last.origin.value, Checked: last.checked}
	for _, item := range items {
		if item.name.given {
			item.line.Function = cmp.Or(item.name.value, "[unknown]")
			frame.Lines = append(frame.Lines, item.line)
		}
	}
	if name := last.name.value; !last.origin.given && (name == samples.Truncated || name == samples.MissingCaller) {
		frame.Origin = samples.Gap
	}
	if last.address.given {
		// Whoever named the address has done the looking up, so nothing is left to repair.
		frame.Address = samples.Address{Raw: last.address.value, Kind: samples.InCall}
	}
	if last.kind.given {
		frame.Address.Kind = last.kind.value
	}
	if last.module != (samples.Module{}) {
		frame.Module = new(last.module)
	}
	return frame
}

// appendItems undoes namedFrame.
func appendItems(items []frameItem, frame *samples.Frame) []frameItem {
	var last frameItem
	for _, line := range frame.Lines {
		if last.name.given {
			last.inlined = true
			items = append(items, last)
		}
		last = frameItem{name: some(line.Function), line: line}
		last.line.Function = ""
	}
	if frame.Origin != samples.Sampled || len(frame.Lines) == 0 {
		last.origin = some(frame.Origin)
	}
	if kind := frame.Address.Kind; kind != samples.Named {
		last.address, last.kind = some(frame.Address.Raw), some(keptKind(kind))
	}
	if frame.Module != nil {
		last.module = *frame.Module
	}
	last.checked = frame.Checked
	return append(items, last)
}

// keptKind returns the kind that a buffer has for an address.
func keptKind(kind samples.Kind) samples.Kind {
	if kind == samples.Planted || kind == samples.Named {
		return samples.Exact
	}
	return kind
}

// frameSet numbers named frames by a hash of their items. Its zero value is empty.
type frameSet struct {
	frames  []samples.Frame
	hashes  []uint64
	numbers map[uint64]uint64
}

func (s *frameSet) number(hash uint64, frame func() samples.Frame) uint64 {
	number, known := s.numbers[hash]
	if known {
		return number
	}
	if s.numbers == nil {
		s.numbers = map[uint64]uint64{}
	}
	number = uint64(len(s.frames))
	s.frames, s.hashes, s.numbers[hash] = append(s.frames, frame()), append(s.hashes, hash), number
	return number
}

var itemSeed = maphash.MakeSeed()

// hashedItem is an item with a hash that is the same in every block.
type hashedItem struct {
	frameItem
	hash uint64
}

func framesField(items *table[frameItem]) field[sampleRecord] {
	store := func(d *decoder, v *value) (uint64, error) {
		return d.storeList(v, &d.recentFrames, appendFrames)
	}
	write := func(to sink, s *outgoing) {
		to = to.distinct(memo.Bytes(s.Chain))
		if to != nil {
			writeList(to, items, s.frameItems())
		}
	}
	column := dictionaryOf(arrow.ListOf(arrow.StructOf(items.columns()...)))
	return sinceVersion2(stored("frames", column, framesWord, store, func(s *outgoing) bool { return s.hasNamed }, write))
}

// appendFrames adds a list of frames to the block's data, as two words each: an address or the number
// of a named frame, and whether it is named.
func appendFrames(d *decoder, v *value) error {
	list, err := d.open(&d.items, v, listKind, ingest.MaxStackDepth)
	if err != nil {
		return err
	}
	var frameHash uint64
	d.frameItems = d.frameItems[:0]
	for i := range list {
		item, err := d.frameItem(&list[i].value)
		if err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
		d.frameItems, frameHash = append(d.frameItems, item.frameItem), memo.Key(frameHash, item.hash)
		switch {
		case item.inlined:
			continue
		case !item.name.given && len(d.frameItems) > 1:
			return fmt.Errorf(`item %d: "name" is missing, though the item before is "inlined" into it`, i+1)
		case !item.name.given && item.isAddress():
			d.samples.appendWords(item.address.value, 0)
		default:
			d.samples.appendWords(d.frames.number(frameHash, func() samples.Frame { return namedFrame(d.frameItems) }), 1)
		}
		d.frameItems, frameHash = d.frameItems[:0], 0
	}
	if len(d.frameItems) > 0 {
		return errors.New(`ends in an item that is "inlined" into nothing`)
	}
	return nil
}

// frameItem reads an item that recurs in a block only once. The result is valid until the next call.
func (d *decoder) frameItem(v *value) (*hashedItem, error) {
	identity := v.identity()
	if item := d.recentItems.Get(identity); item != nil {
		return item, nil
	}
	members, err := d.open(&d.members, v, objectKind, maxMembers)
	if err != nil {
		return nil, err
	}
	item := &d.item
	if err := d.tables.frame.read(d, &item.frameItem, members); err != nil {
		return nil, err
	}
	if err := item.check(); err != nil {
		return nil, err
	}
	item.hash = maphash.Comparable(itemSeed, item.frameItem)
	d.recentItems.Put(identity, *item)
	return item, nil
}
