package buffer

import (
	"errors"
	"iter"
	"sync/atomic"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/spool"
	"github.com/stackmend/stackmend/internal/parallel"
)

// section is a run of records that can be decoded apart from all others.
type section interface {
	// records guesses how many there are.
	records() int
	// decode gives the records to d. If d stops at the beginning of another buffer, it returns the
	// section from there on.
	decode(d *decoder) (rest section)
	// release ends the life of the section and of its rests.
	release()
}

// errNextBuffer ends a block before a "buffer" record that is not its first.
var errNextBuffer = errors.New("another buffer begins")

// decodedSection is a section whose first block has been decoded.
type decodedSection struct {
	section
	*decoder
	rest section
}

// fileReader reads the buffers of one file. There are several if files were joined.
type fileReader struct {
	file    *ingest.File
	options ingest.Options
	// allowance is how much more the blocks may decode to.
	allowance int64
	// records counts those that have been collected.
	records int
	// version is the one in force after those records. Sections further on are decoded on the guess that
	// it stays so.
	version atomic.Int64

	buffers []*collector
}

// read makes the first pass over the sections of a file.
func read(file *ingest.File, options ingest.Options, sections iter.Seq[section]) (*ingest.Recording, error) {
	r := &fileReader{file: file, options: options, allowance: spool.MaxDecompressedBytes(file.Size)}
	r.version.Store(1)
	r.buffers = []*collector{newCollector(options)}
	err := r.readAll(sections)
	if err != nil {
		return nil, errors.Join(err, r.close())
	}
	first := &r.buffers[0].Recording
	for _, later := range r.buffers[1:] {
		first.Joined = append(first.Joined, &later.Recording)
	}
	first.Close = r.close
	return first, nil
}

func (r *fileReader) readAll(sections iter.Seq[section]) error {
	discard := func(s decodedSection) {
		s.free()
		s.release()
	}
	for s := range parallel.Map(r.options.Cores, sections, r.decode, discard) {
		err := r.collectSection(s)
		s.release()
		if err != nil {
			return err
		}
	}
	return r.current().finish(r.file)
}

func (r *fileReader) decode(s section) decodedSection {
	d := newDecoder(s.records(), r.version.Load(), r.options.KeepGoing)
	rest := s.decode(d)
	d.finish()
	return decodedSection{s, d, rest}
}

func (r *fileReader) collectSection(s decodedSection) error {
	if s.header == nil && s.dependsOnVersion && s.firstVersion != r.version.Load() {
		s.free()
		s = r.decode(s.section)
	}
	err := r.collect(&s.block, &s.samples)
	s.free()
	for err == nil && s.rest != nil {
		s = r.decode(s.rest)
		err = r.collect(&s.block, &s.samples)
		s.free()
	}
	return err
}

func (r *fileReader) collect(b *block, packed *packedSamples) error {
	if b.first == 0 {
		b.first = r.records + 1
	}
	r.records += b.length
	if b.header != nil && r.current().header != nil {
		if err := r.current().finish(r.file); err != nil {
			return err
		}
		r.buffers = append(r.buffers, newCollector(r.options))
	}
	if err := r.current().add(b, packed); err != nil {
		return err
	}
	r.version.Store(max(1, r.current().info.version))
	r.allowance -= int64(b.decodedBytes + 8*b.length)
	if r.allowance < 0 {
		return b.locate(0, errors.New("the records so far expand past the limit for a file of this size"))
	}
	return nil
}

func (r *fileReader) current() *collector { return r.buffers[len(r.buffers)-1] }

func (r *fileReader) close() (err error) {
	for _, c := range r.buffers {
		err = errors.Join(err, c.spool.Close())
	}
	return err
}
