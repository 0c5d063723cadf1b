package buffer

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/internal/validtext"
	"github.com/stackmend/stackmend/samples"
)

// sampleRecord is a sample as the reader spools it, or as the writer is given it.
type sampleRecord struct {
	row
	*outgoing
}

// outgoing is a sample with the fields that the writer derives from it.
type outgoing struct {
	samples.Sample
	event         string
	hasEvent      bool
	hasWeight     bool
	pcIsReturn    bool
	kinds, spaces []byte
	// named are the log's frames, and hasNamed says whether the chain has one of them.
	named    []samples.Frame
	hasNamed bool
	items    []frameItem
}

// The letters of address_kinds and address_spaces, indexed by [samples.Kind] and [samples.Mode].
const (
	kindLetters  = "rec"
	spaceLetters = "ukg"
)

// maxRegisters is the number of bits in [samples.Registers.Mask].
const maxRegisters = 64

func sampleTable(frames *table[frameItem]) *table[sampleRecord] {
	type s = *outgoing
	number, addresses := integer[int64](), arrow.ListOf(arrow.PrimitiveTypes.Uint64)
	return newTable("sample", sampleRecord{},
		scalar("time", number, timeWord, 0, func(s s) int64 { return s.Time }),
		scalar("pid", number, pidWord, samples.HasPID, func(s s) int64 { return s.PID }),
		scalar("tid", number, tidWord, samples.HasTID, func(s s) int64 { return s.TID }),
		scalar("cpu", number, cpuWord, samples.HasCPU, func(s s) int64 { return s.CPU }),
		stored("event", dictionaryOf(arrow.BinaryTypes.String), eventWord, storeEvent,
			func(s s) bool { return s.hasEvent }, func(to sink, s s) { writeText(to, s.event) }),
		stored("weight", number.column, weightWord, storeWeight,
			func(s s) bool { return s.hasWeight }, func(to sink, s s) { to.signed(s.Weight) }),
		sinceVersion2(stored("merged_samples", number.column, countWord, storeCount,
			func(s s) bool { return s.Count != 0 }, func(to sink, s s) { to.signed(s.Count) })),
		stored("pc", arrow.PrimitiveTypes.Uint64, pcWord, storePC,
			func(s s) bool { return !s.hasNamed }, func(to sink, s s) { to.address(s.Chain[0].Raw) }),
		scalar("sp", address(), spWord, samples.HasSP, func(s s) uint64 { return s.SP }),
		scalar("fp", address(), fpWord, samples.HasFP, func(s s) uint64 { return s.FP }),
		scalar("lr", address(), lrWord, samples.HasLR, func(s s) uint64 { return s.LR }),
		scalar("pc_marker", address(), markerWord, samples.HasMarker, func(s s) uint64 { return s.Marker }),
		stored("callers", dictionaryOf(addresses), callersWord, storeCallers,
			func(s s) bool { return len(s.Chain) > 1 && !s.hasNamed }, writeCallers),
		framesField(frames),
		flag("pc_is_return_address", pcIsReturnFlag, func(s s) bool { return s.pcIsReturn }),
		flag("callers_truncated", chainIsCutFlag, func(s s) bool { return s.ChainIsCut }),
		letters("address_kinds", kindLetters, kindsWord, func(s s) []byte { return s.kinds }),
		letters("address_spaces", spaceLetters, spacesWord, func(s s) []byte { return s.spaces }),
		stored("labels", arrow.MapOf(arrow.BinaryTypes.String, arrow.BinaryTypes.String), labelsWord, storeLabels,
			func(s s) bool { return s.Labels != samples.Labels{} }, writeLabels),
		stored("dwarf_registers", addresses, registersWord, storeRegisters,
			func(s s) bool { return s.Registers.Mask != 0 }, writeRegisters),
		stored("stack", arrow.BinaryTypes.Binary, stackWord, storeStack,
			func(s s) bool { return len(s.StackBytes) > 0 }, func(to sink, s s) { to.binary(s.StackBytes) }),
	)
}

// scalar is a number that is spooled as it is. It is required unless has is given.
func scalar[V int64 | uint64](name string, c codec[V], word int, has samples.Field, get func(*outgoing) V) field[sampleRecord] {
	f := field[sampleRecord]{
		name:   name,
		column: c.column,
		read: func(d *decoder, r *sampleRecord, v *value) error {
			n, err := c.read(d, v)
			r.row[word] = uint64(n)
			r.row[flagsWord] |= uint64(has)
			return err
		},
		write: func(s sink, r *sampleRecord) { c.write(s, get(r.outgoing)) },
	}
	if has != 0 {
		f.absent = func(r, _ *sampleRecord) bool { return r.Has&has == 0 }
	}
	return f
}

func flag(name string, bit uint64, isSet func(*outgoing) bool) field[sampleRecord] {
	store := func(d *decoder, v *value) (uint64, error) {
		set, err := readBoolean(d, v)
		if set {
			return d.sample.row[flagsWord] | bit, nil
		}
		return d.sample.row[flagsWord] &^ bit, err
	}
	return stored(name, arrow.FixedWidthTypes.Boolean, flagsWord, store, isSet, func(s sink, _ *outgoing) { s.boolean(true) })
}

// stored is an optional field that store turns into a word, which is zero without it.
func stored(name string, column arrow.DataType, word int, store func(*decoder, *value) (uint64, error),
	present func(*outgoing) bool, write func(sink, *outgoing),
) field[sampleRecord] {
	return field[sampleRecord]{
		name:   name,
		column: column,
		read: func(d *decoder, r *sampleRecord, v *value) error {
			bits, err := store(d, v)
			r.row[word] = bits
			return err
		},
		write:  func(s sink, r *sampleRecord) { write(s, r.outgoing) },
		absent: func(r, _ *sampleRecord) bool { return !present(r.outgoing) },
	}
}

// letters has a letter for each address of the chain. The last one holds for all that follow.
func letters(name, alphabet string, word int, get func(*outgoing) []byte) field[sampleRecord] {
	store := func(d *decoder, v *value) (uint64, error) {
		text, err := readText(d, v)
		indexes := d.scratch[:0]
		for _, letter := range text {
			index := strings.IndexByte(alphabet, letter)
			if index < 0 {
				return 0, fmt.Errorf("must consist of the letters %q", alphabet)
			}
			indexes = append(indexes, byte(index))
		}
		d.scratch = indexes
		return uint64(d.samples.intern(indexes)), err
	}
	return stored(name, dictionaryOf(arrow.BinaryTypes.String), word, store,
		func(s *outgoing) bool { return len(get(s)) > 0 }, func(to sink, s *outgoing) { to.text(string(get(s))) })
}

func storePC(d *decoder, v *value) (uint64, error) {
	d.sample.row[flagsWord] |= hasPCFlag
	return readAddress(d, v)
}

func storeWeight(d *decoder, v *value) (uint64, error) {
	weight, err := readCount(d, v)
	return uint64(weight) | hasWeight, err
}

func storeCount(d *decoder, v *value) (uint64, error) {
	n, err := readCount(d, v)
	return uint64(n), err
}

func storeEvent(d *decoder, v *value) (uint64, error) {
	name, err := readText(d, v)
	at, ok := d.eventAt[string(name)]
	if !ok && err == nil {
		at = d.samples.intern(name)
		d.eventAt[string(name)] = at
		d.sampledEvents = append(d.sampledEvents, string(name))
	}
	return uint64(at), err
}

func storeCallers(d *decoder, v *value) (uint64, error) {
	return d.storeChain(v, callersHashWord, &d.recentCallers, appendCallers)
}

// storeChain reads a list that recurs in a block only once, and takes an empty one as absent. Read
// appends the list to the block's data, and returns a hash that is the same in every block.
func (d *decoder) storeChain(v *value, hashWord int, recent *memo.Recent[storedList], read func(*decoder, *value) (uint64, error)) (uint64, error) {
	identity := v.identity()
	stored := recent.Get(identity)
	if stored == nil {
		start := len(d.samples.data)
		hash, err := read(d, v)
		if err != nil || len(d.samples.data) == start {
			d.sample.row[hashWord] = 0
			return 0, err
		}
		stored = &storedList{d.samples.since(start), hash}
		recent.Put(identity, *stored)
	}
	d.sample.row[hashWord] = stored.hash
	return uint64(stored.at), nil
}

// storedList says where the block's data holds a list.
type storedList struct {
	at   span
	hash uint64
}

func appendCallers(d *decoder, v *value) (hash uint64, err error) {
	const maxCallers = ingest.MaxStackDepth - 1
	if v.kind == wordsKind && len(v.data) <= 8*maxCallers {
		d.samples.data = append(d.samples.data, v.data...)
		return memo.Hash(v.data), d.spend(len(v.data))
	}
	start := len(d.samples.data)
	items, err := d.open(&d.items, v, listKind, maxCallers)
	for i := range items {
		caller, err := readAddress(d, &items[i].value)
		if err != nil {
			return 0, fmt.Errorf("item %d %w", i+1, err)
		}
		d.samples.appendWords(caller)
	}
	return memo.Hash(d.samples.data[start:]), err
}

func writeCallers(to sink, s *outgoing) {
	to = to.distinct(memo.Bytes(s.Chain[1:]))
	if to == nil {
		return
	}
	items := to.beginList()
	for _, caller := range s.Chain[1:] {
		items.address(caller.Raw)
	}
	to.endList()
}

func writeLabels(to sink, s *outgoing) {
	labels := s.Labels
	if mended := validtext.Pairs(labels.All()); mended != nil {
		labels = samples.NewLabels(mended)
	}
	to.labels(labels)
}

func storeLabels(d *decoder, v *value) (uint64, error) {
	if v.kind == listKind && v.isEmptyList(d) { // what Lua and PHP make of an empty map
		return 0, nil
	}
	pairs, err := d.open(&d.members, v, objectKind, maxMembers)
	if err != nil {
		return 0, err
	}
	encoded := d.scratch[:0]
	for i := range pairs {
		for _, part := range [...]*value{{kind: textKind, data: pairs[i].key}, &pairs[i].value} {
			text, err := readText(d, part)
			if err != nil {
				return 0, fmt.Errorf("item %d %w", i+1, err)
			}
			encoded = append(binary.AppendUvarint(encoded, uint64(len(text))), text...)
		}
	}
	d.scratch = encoded
	return uint64(d.samples.intern(encoded)), nil
}

func (v *value) isEmptyList(d *decoder) bool {
	_, err := d.open(&d.items, v, listKind, 0)
	return err == nil
}

// storeRegisters stores the values, and then the mask.
func storeRegisters(d *decoder, v *value) (uint64, error) {
	items, err := d.open(&d.items, v, listKind, maxRegisters)
	if err != nil {
		return 0, err
	}
	start, mask := len(d.samples.data), uint64(0)
	for n := range items {
		if items[n].kind == nullKind {
			continue
		}
		register, err := readAddress(d, &items[n].value)
		if err != nil {
			return 0, fmt.Errorf("item %d %w", n+1, err)
		}
		d.samples.appendWords(register)
		mask |= 1 << n
	}
	d.samples.appendWords(mask)
	return uint64(d.samples.since(start)), nil
}

func writeRegisters(to sink, s *outgoing) {
	items := to.beginList()
	for n := 0; s.Registers.Mask>>n != 0; n++ {
		if register, ok := s.Registers.Get(n); ok {
			items.address(register)
		} else {
			items.null()
		}
	}
	to.endList()
}

// storeStack leaves a stack in the input if it can be used there.
func storeStack(d *decoder, v *value) (at uint64, err error) {
	if v.kind == binaryKind && v.bits != 0 && len(v.data) > 0 {
		d.hasStackBytes, d.sample.row[stackOffsetWord] = true, v.bits
		d.samples.stacks.include(int64(v.bits), len(v.data))
		return uint64(len(v.data)), d.spend(len(v.data))
	}
	d.sample.row[stackOffsetWord] = 0
	start := len(d.samples.data)
	d.samples.data, err = appendBinary(d.samples.data, d, v)
	if len(d.samples.data) > start {
		d.hasStackBytes, d.samples.squeezed = true, true
	}
	return uint64(d.samples.since(start)), err
}
