package buffer

import (
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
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
