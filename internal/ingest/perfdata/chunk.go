package perfdata

import (
	"errors"
	"maps"

	"github.com/stackmend/stackmend/internal/cursor"
	"github.com/stackmend/stackmend/samples"
)

// A chunk ends at whichever of these it reaches first. Its bytes bound its memory; stack copies
// may take more of them, as they are not copied.
const (
	chunkSamples       = 4096
	chunkBytes         = 1 << 20
	chunkBytesOfStacks = 2 << 20
)

// A small file has smaller chunks, or one core would read all the binaries that it needs.
const fewestChunks, minChunkBytes = 8, 32 << 10

var errChanged = errors.New("the file changed while it was being read")

// chunk is an unbroken run of records that begins and ends with a sample.
type chunk struct {
	section    *section
	start, end int64
	// first is the number of the first of its samples.
	first   sampleNumber
	samples int
	// totals holds the values, before the chunk, of the counters that its samples read.
	totals totals
}

func (c *chunk) view() (data []byte, release func(), err error) {
	data, release, err = c.section.file.View(c.start, c.end-c.start)
	if err != nil {
		return nil, nil, c.section.errorAt(c.start, err)
	}
	return data, release, nil
}

// decode appends the chunk's samples. With skipDamage it leaves out those that it cannot read.
func (c *chunk) decode(d *dialect, skipDamage bool, batch *samples.Batch) (release func(), err error) {
	data, release, err := c.view()
	if err != nil {
		return nil, err
	}
	dec := &decoder{dialect: d, totals: maps.Clone(c.totals)}
	batch.Grow(c.samples)
	return release, c.eachSample(d.order, data, func(number sampleNumber, r *record) error {
		if err := dec.decode(number, r, batch); !skipDamage {
			return err
		}
		return nil
	})
}

// eachSample passes the SAMPLE records in the chunk's data to visit, until that fails.
func (c *chunk) eachSample(order cursor.Order, data []byte, visit func(sampleNumber, *record) error) error {
	r, number := record{offset: c.start}, c.first
	for len(data) >= headerSize && number < c.first+sampleNumber(c.samples) {
		size := r.readHeader(order, data)
		if size < headerSize || size > int64(len(data)) {
			return c.section.errorAt(r.offset, errChanged)
		}
		if r.kind == recordSample {
			r.body = data[headerSize:size]
			if err := visit(number, &r); err != nil {
				return c.section.errorAt(r.offset, err)
			}
			number++
		}
		data, r.offset = data[size:], r.offset+size
	}
	return nil
}
