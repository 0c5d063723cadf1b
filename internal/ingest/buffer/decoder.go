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
	recentCallers, recentFrames memo.Recent[span]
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
