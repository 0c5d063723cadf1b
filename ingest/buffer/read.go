package buffer

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// maxEvents is the most events of a buffer. Each is a column of a pprof profile.
const maxEvents = 1 << 10

var errNoHeader = errors.New(`the "buffer" record is missing; begin with {"type":"buffer","version":1}`)

// collector joins decoded blocks, in their order, into a recording.
type collector struct {
	ingest.Recording
	options ingest.Options
	// allowance is how much more the blocks may decode to.
	allowance int64

	header        *header
	info          info
	declared      []samples.Event
	sampledEvents eventList
	// code is by block. Joined at the end, it is not copied over and over.
	code         [][]codeindex.Code
	hasCodeBytes bool
	spool        ingest.Spool
	blocks       []spooledBlock

	// damage is the first of the records that were left out.
	damage      error
	damageCount int
}

func read(file *ingest.File, options ingest.Options, blocks iter.Seq[*decoder]) (*ingest.Recording, error) {
	c := &collector{options: options, allowance: ingest.MaxDecompressedBytes(file.Size)}
	var err error
	for d := range blocks {
		err = c.add(&d.block, &d.samples)
		if d.free(); err != nil {
			break
		}
	}
	if err == nil {
		err = c.finish(file)
	}
	if err != nil {
		_ = c.spool.Close()
		return nil, err
	}
	return &c.Recording, nil
}

func (b *block) locate(index int, err error) error {
	return fmt.Errorf("%s %d: %w", b.place, b.first+index, err)
}

func (c *collector) add(b *block, packed *packedSamples) error {
	if err := c.addProblems(b); err != nil {
		return err
	}
	for _, h := range b.headers {
		if c.header != nil {
			return b.locate(h.index, errors.New(`a second "buffer" record; give each buffer as an input of its own`))
		}
		c.header = &h.what
	}
	for _, e := range b.events {
		if c.declared = append(c.declared, e.what); len(c.declared) > maxEvents {
			return b.locate(e.index, errTooManyEvents)
		}
	}
	for _, name := range b.sampledEvents {
		if err := c.sampledEvents.declare(samples.Event{Name: name}); err != nil {
			return b.locate(0, err)
		}
	}
	c.info.update(b.info)
	c.code = append(c.code, slices.Clone(b.log.Code))
	c.Log.Mappings = memo.Append(c.Log.Mappings, b.log.Mappings...)
	c.Log.Forks = append(c.Log.Forks, b.log.Forks...)
	c.Log.Names = append(c.Log.Names, b.log.Names...)
	c.Log.Files = append(c.Log.Files, b.log.Files...)
	c.HasStackBytes = c.HasStackBytes || b.hasStackBytes
	c.hasCodeBytes = c.hasCodeBytes || b.hasCodeBytes
	return c.addSamples(packed)
}

func (c *collector) addProblems(b *block) error {
	if b.damageCount > 0 {
		err := b.locate(b.damage.index, b.damage.what)
		if _, fatal := errors.AsType[fatalError](err); fatal || !c.options.KeepGoing {
			return err
		}
		if c.damageCount == 0 {
			c.damage = err
		}
		c.damageCount += b.damageCount
	}
	if b.cutOff.what != nil {
		c.Warnings = append(c.Warnings, b.locate(b.cutOff.index, b.cutOff.what).Error())
	}
	if c.allowance -= int64(b.decodedBytes + 8*b.length); c.allowance < 0 {
		return b.locate(0, errors.New("the records so far expand past the limit for a file of this size"))
	}
	return nil
}

func (c *collector) addSamples(packed *packedSamples) error {
	if packed.count == 0 {
		return nil
	}
	c.SampleCount += int64(packed.count)
	c.blocks = append(c.blocks, spooledBlock{c.spool.Len(), int64(len(packed.rows)), int64(len(packed.data)), packed.count, packed.squeezed, packed.stacks})
	if _, err := c.spool.Write(packed.rows); err != nil {
		return err
	}
	_, err := c.spool.Write(packed.data)
	return err
}

func (c *collector) finish(input *ingest.File) error {
	switch {
	case c.header == nil && c.damage != nil:
		return c.damage
	case c.header == nil && len(c.Warnings) > 0:
		return errors.New(`the file is cut off before the end of its "buffer" record`)
	case c.header == nil:
		return errNoHeader
	case c.header.arch == "" && (c.HasStackBytes || c.hasCodeBytes):
		return errors.New(`the "buffer" record needs an "arch" (x86_64 or arm64), because there are "bytes" or a "stack"`)
	}
	events, err := c.events()
	if err != nil {
		return err
	}
	c.Source = samples.Source{
		Arch: parseArch(c.header.arch), Events: events.all, Clock: c.info.clock, WallOffset: c.info.wallOffset,
		LostSamples: c.info.lostSamples, LostRecords: c.info.lostRecords,
	}
	c.Log.Code, c.code = slices.Concat(c.code...), nil
	c.Log.Host, c.HasJITCode = c.info.host, c.info.hasJITCode
	if c.damage != nil {
		c.Warnings = append(c.Warnings, fmt.Sprintf("left out %d of the records; the first is at %v", c.damageCount, c.damage))
	}
	spool := c.spool.File()
	c.Chunks = func(yield func(ingest.Chunk) bool) {
		for _, b := range c.blocks {
			if !yield(b.chunk(input, spool, events)) {
				return
			}
		}
	}
	c.Close = c.spool.Close
	return nil
}

// events lists the header's event, the declared ones, and those that only samples name.
func (c *collector) events() (*eventList, error) {
	list, declared := new(eventList), c.declared
	if c.header.event != defaultEvent || len(declared) == 0 {
		declared = append([]samples.Event{c.header.event}, declared...)
	}
	for _, event := range declared {
		if err := list.declare(event); err != nil {
			return nil, err
		}
	}
	for _, sampled := range c.sampledEvents.all {
		if _, ok := list.index[sampled.Name]; !ok {
			if err := list.declare(samples.Event{Name: sampled.Name, Unit: defaultEvent.Unit, Period: defaultEvent.Period}); err != nil {
				return nil, err
			}
		}
	}
	return list, nil
}

// eventList holds events of different names.
type eventList struct {
	all   []samples.Event
	index map[string]int
}

var errTooManyEvents = errors.New("more events than the limit of 1024")

func (l *eventList) declare(event samples.Event) error {
	switch i, ok := l.index[event.Name]; {
	case ok && l.all[i] != event:
		return fmt.Errorf("the event %.40q is declared twice, with different units or periods", event.Name)
	case ok:
		return nil
	case len(l.all) == maxEvents:
		return errTooManyEvents
	case l.index == nil:
		l.index = map[string]int{}
	}
	l.index[event.Name] = len(l.all)
	l.all = append(l.all, event)
	return nil
}
