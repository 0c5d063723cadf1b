package perfdata

import (
	"errors"
	"maps"

	"github.com/stackmend/stackmend/samples"
)

// A chunk ends at whichever of these it reaches first. Its bytes bound its memory; stack copies
// may take more of them, as they are not copied.
const (
	chunkSamples       = 8192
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
	samples    int
	// totals holds the values, before the chunk, of the counters that its samples read.
	totals totals
}

// decode appends the chunk's samples. With skipDamage it leaves out those that it cannot read.
func (c *chunk) decode(d *dialect, skipDamage bool, batch *samples.Batch) (release func(), err error) {
	data, release, err := c.section.file.View(c.start, c.end-c.start)
	if err != nil {
		return nil, c.section.errorAt(c.start, err)
	}
	dec := &decoder{dialect: d, data: data, start: c.start, totals: maps.Clone(c.totals)}
	batch.Unread = dec
	batch.Grow(c.samples)
	r := record{offset: c.start}
	for len(data) >= headerSize {
		size := r.readHeader(d.order, data)
		if size < headerSize || size > int64(len(data)) {
			return release, c.section.errorAt(r.offset, errChanged)
		}
		if r.kind == recordSample {
			r.body = data[headerSize:size]
			if err := dec.decode(&r, batch); err != nil && !skipDamage {
				return release, c.section.errorAt(r.offset, err)
			}
		}
		data, r.offset = data[size:], r.offset+size
	}
	return release, nil
}
