package buffer

import (
	"errors"
	"fmt"
	"sync"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

const (
	// maxMembers is the most fields of a record, and the most labels of a sample.
	maxMembers = 1 << 16
	// maxBlockBytes bounds what one block decodes to. Arrow's dictionaries and views let a few
	// bytes stand for any number of copies of a long value.
	maxBlockBytes = 512 << 20
)

// block is what a run of records holds.
type block struct {
	// place and first name a record in messages: its number is first plus its index. Where first is
	// zero, records count from the file's beginning.
	place string
	first int
	// length counts the records, and blank lines with them.
	length int

	// firstVersion is the version that was assumed at the block's beginning, and dependsOnVersion says
	// whether that made a difference.
	firstVersion     int64
	dependsOnVersion bool

	// header is set if the block begins a buffer.
	header        *header
	frames        frameSet
	ignored       []ignoredField
	info          info
	events        []located[samples.Event]
	log           codeindex.Log
	sampledEvents []string
	hasStackBytes bool
	hasCodeBytes  bool
	decodedBytes  int

	// damage is the first of the damaged records.
	damage      located[error]
	damageCount int
	// cutOff says where the input ends too early.
	cutOff located[error]
}

// located is a thing with the index of its record in the block.
type located[T any] struct {
	index int
	what  T
}

// fatalError is a fault past which reading on would give a wrong result.
type fatalError struct{ error }

// decoder decodes a block. Its memory serves one block after another.
type decoder struct {
	block
	samples   packedSamples
	tables    *tables
	keepGoing bool
	version   int64

	strings map[string]string
	eventAt map[string]span
	// These are by the identity of a value. What is pushed out is merely read again.
	recentCallers, recentFrames memo.Recent[storedList]
	recentItems                 memo.Recent[hashedItem]
	lastShared                  []byte
	// verdicts are by a table's name and a key.
	verdicts map[string]map[string]verdict

	// A record's fields, a list in them, and an object in either.
	fields, items, members []member
	sample                 sampleRecord
	cell                   value
	item                   hashedItem
	frameItems             []frameItem
	scratch, digits        []byte
}

var decoders = sync.Pool{New: func() any {
	return &decoder{
		tables: records(), samples: packedSamples{interned: map[string]span{}},
		strings: map[string]string{}, eventAt: map[string]span{},
		verdicts: map[string]map[string]verdict{},
	}
}}

// newDecoder takes a guess at the number of records.
func newDecoder(records int, version int64, keepGoing bool) *decoder {
	d := decoders.Get().(*decoder)
	d.block = block{firstVersion: version, log: codeindex.Log{Code: d.log.Code[:0]}}
	d.version, d.keepGoing = version, keepGoing
	d.samples.reset(records)
	clear(d.strings)
	clear(d.eventAt)
	clear(d.verdicts)
	d.recentCallers.Clear()
	d.recentFrames.Clear()
	d.recentItems.Clear()
	return d
}

// finish readies the block for the spool.
func (d *decoder) finish() {
	if d.samples.squeezed {
		d.samples.squeeze()
	}
}

func (d *decoder) free() { decoders.Put(d) }

// hasVersion reports whether the records at hand are of a version or a later one.
func (d *decoder) hasVersion(version int64) bool {
	if version <= 1 {
		return true
	}
	d.dependsOnVersion = true
	return d.version >= version
}

// done ends the current record, which is damaged if err is set. It reports whether to go on.
func (d *decoder) done(err error) bool {
	d.length++
	if err == nil {
		return true
	}
	_, fatal := errors.AsType[fatalError](err)
	d.damageCount++
	if d.damageCount == 1 || fatal {
		d.damage = located[error]{d.length - 1, err}
	}
	return d.keepGoing && !fatal
}

// record decodes the fields of a record, none of which is null.
func (d *decoder) record(fields []member) error {
	var name []byte
	if v := lookUp(fields, typeField); v != nil && (v.kind == textKind || v.kind == binaryKind) {
		name = v.data
	}
	switch t := d.tables; string(name) {
	case "sample":
		if err := d.addSample(fields); err != nil {
			return fmt.Errorf("sample: %w", err)
		}
		return nil
	case "buffer":
		return d.beginBuffer(fields)
	case "info":
		return d.addInfo(fields)
	case "move":
		return d.addMove(t.move, fields)
	case "free":
		return d.addMove(t.free, fields)
	case "event":
		return decode(d, t.event, fields, func(e samples.Event) error {
			d.events = append(d.events, located[samples.Event]{d.length, e})
			return nil
		})
	case "code":
		return decode(d, t.code, fields, d.addCode)
	case "mapping":
		return decode(d, t.mapping, fields, d.addMapping)
	case "fork":
		return decode(d, t.fork, fields, appendTo(&d.log.Forks))
	case "thread":
		return decode(d, t.thread, fields, appendTo(&d.log.Names))
	case "file":
		return decode(d, t.file, fields, appendTo(&d.log.Files))
	}
	return unknownType(string(name), fields)
}

func lookUp(fields []member, key string) *value {
	for i := range fields {
		if string(fields[i].key) == key {
			return &fields[i].value
		}
	}
	return nil
}

func decode[T any](d *decoder, t *table[T], fields []member, add func(T) error) error {
	var record T
	err := t.read(d, &record, fields)
	if err == nil {
		err = add(record)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t.name, err)
	}
	return nil
}

func appendTo[T any](list *[]T) func(T) error {
	return func(record T) error {
		*list = append(*list, record)
		return nil
	}
}

// beginBuffer looks at the version first, because a later one may change any other field.
func (d *decoder) beginBuffer(fields []member) error {
	if d.length > 0 {
		return errNextBuffer
	}
	if v := lookUp(fields, "version"); v != nil {
		switch n, err := readInteger[int64](d, v); {
		case n > Version:
			return newerVersion(n)
		case err == nil && n < 1:
			return fatalError{fmt.Errorf("there is no buffer version %d; the first is 1", n)}
		default:
			d.version = n
		}
	}
	err := decode(d, d.tables.buffer, fields, func(h header) error {
		d.header, d.info = &h, h.info
		return nil
	})
	if err != nil {
		return fatalError{err}
	}
	return nil
}

func newerVersion(n int64) error {
	return fatalError{fmt.Errorf("the buffer has version %d, which is newer than this stackmend reads (%d); update stackmend", n, Version)}
}

// addInfo may raise the version, for a writer that finds out late what it needs.
func (d *decoder) addInfo(fields []member) error {
	if v := lookUp(fields, "version"); v != nil && v.kind != textKind {
		if n, _ := readInteger[int64](d, v); n == Version {
			d.version = n
			clear(d.verdicts)
		}
	}
	return decode(d, d.tables.info, fields, func(h header) error {
		if h.version > Version {
			return newerVersion(h.version)
		}
		d.info.update(h.info)
		return nil
	})
}

func (d *decoder) addSample(fields []member) error {
	if err := d.tables.sample.read(d, &d.sample, fields); err != nil {
		return err
	}
	if !d.hasStack() && lookUp(fields, "frames") != nil && !d.hasVersion(2) {
		return errors.New(`"frames" ` + needsVersion2)
	}
	return d.spoolSample()
}

func (d *decoder) hasStack() bool {
	return d.sample.row[flagsWord]&hasPCFlag != 0 || d.sample.row[framesWord] != 0
}

// spoolSample adds the sample whose fields have been read.
func (d *decoder) spoolSample() error {
	r := &d.sample.row
	hasPC, hasFrames := r[flagsWord]&hasPCFlag != 0, r[framesWord] != 0
	switch {
	case hasFrames && (hasPC || r[callersWord] != 0):
		return errors.New(`"frames" takes the place of "pc" and "callers"; give addresses among the frames, as {"address":"0x10"}`)
	case hasPC || hasFrames:
		d.samples.add(r)
		return nil
	case d.hasVersion(2):
		return errors.New(`"pc" is missing, and there are no "frames" in its place`)
	}
	return errors.New(`"pc" is missing`)
}

func (d *decoder) addCode(code codeindex.Code) error {
	if err := checkCode(&code); err != nil {
		return err
	}
	d.hasCodeBytes = d.hasCodeBytes || len(code.Bytes) > 0
	d.log.Code = memo.Append(d.log.Code, code)
	return nil
}

func (d *decoder) addMapping(mapping codeindex.Mapping) error {
	if err := checkMapping(&mapping); err != nil {
		return err
	}
	d.log.Mappings = append(d.log.Mappings, mapping)
	return nil
}

func (d *decoder) addMove(t *table[codeindex.Move], fields []member) error {
	if !d.hasVersion(2) {
		return fmt.Errorf("a %q record %s", t.name, needsVersion2)
	}
	return decode(d, t, fields, appendTo(&d.log.Moves))
}

// open returns the members of a list or an object, in the memory of scratch.
func (d *decoder) open(scratch *[]member, v *value, want kind, limit int) (members []member, err error) {
	switch {
	case v.kind == want, v.kind == wordsKind && want == listKind:
	case want == listKind:
		return nil, errors.New("must be a list")
	default:
		return nil, errors.New("must be an object")
	}
	*scratch, err = v.container.appendMembers((*scratch)[:0], v, limit)
	if errors.Is(err, errTooMany) {
		return nil, fmt.Errorf("%w; the limit is %d", err, limit)
	} else if err != nil {
		return nil, err
	}
	return *scratch, d.spend(8 * len(*scratch))
}

// spend counts bytes against maxBlockBytes.
func (d *decoder) spend(bytes int) error {
	d.decodedBytes += bytes
	if d.decodedBytes > maxBlockBytes {
		return errBlockTooLarge
	}
	return nil
}

var errBlockTooLarge error = fatalError{errors.New("brings a few thousand records past the limit of 512 MiB")}
