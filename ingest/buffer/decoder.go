package buffer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/internal/nearest"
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
	// place and first name a record in messages: its number is first plus its index.
	place string
	first int
	// length counts the records, and blank lines with them.
	length int

	headers       []located[header]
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

	strings map[string]string
	eventAt map[string]span
	// recentCallers is by a hash of the input's bytes. A list that is pushed out is merely read again.
	recentCallers memo.Recent[storedList]
	// meant maps a table's name and a key to the field that is spelled nearly so, or to -1.
	meant map[string]map[string]int

	// A record's fields, a list in them, and an object in either.
	fields, items, members []member
	sample                 sampleRecord
	scratch, digits        []byte
}

var decoders = sync.Pool{New: func() any {
	return &decoder{
		tables: records(), samples: packedSamples{interned: map[string]span{}},
		strings: map[string]string{}, eventAt: map[string]span{},
		meant: map[string]map[string]int{},
	}
}}

// newDecoder takes a guess at the number of records.
func newDecoder(place string, records int, keepGoing bool) *decoder {
	d := decoders.Get().(*decoder)
	d.block, d.keepGoing = block{place: place, log: codeindex.Log{Code: d.log.Code[:0]}}, keepGoing
	d.samples.reset(records)
	clear(d.strings)
	clear(d.eventAt)
	clear(d.meant)
	d.recentCallers.Clear()
	return d
}

// finish readies the block for the spool.
func (d *decoder) finish() *decoder {
	if d.samples.squeezed {
		d.samples.squeeze()
	}
	return d
}

func (d *decoder) free() { decoders.Put(d) }

// done ends the current record, which is damaged if err is set. It reports whether to go on.
func (d *decoder) done(err error) bool {
	d.length++
	if err == nil {
		return true
	}
	_, fatal := errors.AsType[fatalError](err)
	if d.damageCount++; d.damageCount == 1 || fatal {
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
		if err := t.sample.read(d, &d.sample, fields); err != nil {
			return fmt.Errorf("sample: %w", err)
		}
		d.samples.add(&d.sample.row)
		return nil
	case "buffer":
		return d.header(fields)
	case "info":
		return decode(d, t.info, fields, func(h header) error { d.info.update(h.info); return nil })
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

// header looks at the version first, because a later one may change any other field.
func (d *decoder) header(fields []member) error {
	if v := lookUp(fields, "version"); v != nil {
		switch n, err := readInteger[int64](d, v); {
		case n > version:
			return fatalError{fmt.Errorf("the buffer has version %d, which is newer than this stackmend reads (%d); update stackmend", n, version)}
		case err == nil && n < 1:
			return fatalError{fmt.Errorf("there is no buffer version %d; the first is 1", n)}
		}
	}
	err := decode(d, d.tables.buffer, fields, func(h header) error {
		d.headers = append(d.headers, located[header]{d.length, h})
		d.info.update(h.info)
		return nil
	})
	if err != nil {
		return fatalError{err}
	}
	return nil
}

func (d *decoder) addCode(code codeindex.Code) error {
	if code.Life.Until < code.Life.From {
		return errors.New(`"freed_at" is before "compiled_at"`)
	}
	slices.SortStableFunc(code.Lines, func(a, b codeindex.CodeLine) int { return cmp.Compare(a.Offset, b.Offset) })
	d.hasCodeBytes = d.hasCodeBytes || len(code.Bytes) > 0
	d.log.Code = memo.Append(d.log.Code, code)
	return nil
}

func (d *decoder) addMapping(mapping codeindex.Mapping) error {
	if mapping.Life.Until < mapping.Life.From {
		return errors.New(`"unmapped_at" is before "mapped_at"`)
	}
	d.log.Mappings = append(d.log.Mappings, mapping)
	return nil
}

// unknownType quotes a name only if it is nearly a valid one: any other may be a piece of a stack.
func unknownType(name string, fields []member) error {
	valid := []string{"buffer", "code", "mapping", "sample", "event", "thread", "fork", "file", "info"}
	if meant, close := nearest.Name(name, valid); close {
		return fmt.Errorf("unknown record type %.40q; did you mean %q?", name, meant)
	}
	for _, f := range fields {
		if _, close := nearest.Name(string(f.key), []string{typeField}); close && name == "" && string(f.key) != typeField {
			return fmt.Errorf("unknown field %.40q; did you mean %q?", f.key, typeField)
		}
	}
	return fmt.Errorf(`a record's "type" must be one of %s`, strings.Join(valid, ", "))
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
	if d.decodedBytes += bytes; d.decodedBytes > maxBlockBytes {
		return errBlockTooLarge
	}
	return nil
}

var errBlockTooLarge error = fatalError{errors.New("brings a few thousand records past the limit of 512 MiB")}
