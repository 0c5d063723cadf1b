package buffer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/spool"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// maxEvents is the most events of a buffer. Each is a column of a pprof profile.
const maxEvents = 1 << 10

var errNoHeader = errors.New(`the "buffer" record is missing; begin with {"type":"buffer","version":2}`)

// collector joins the decoded blocks of one buffer, in their order, into a recording.
type collector struct {
	ingest.Recording
	options ingest.Options

	header        *header
	info          info
	declared      []samples.Event
	sampledEvents eventList
	// code is by block. Joined at the end, it is not copied over and over.
	code         [][]codeindex.Code
	hasCodeBytes bool
	frames       frameSet
	spool        spool.Spool
	blocks       []spooledBlock

	// damage is the first of the records that were left out.
	damage      error
	damageCount int
	ignored     []fieldName
}

func newCollector(options ingest.Options) *collector { return &collector{options: options} }

func (b *block) locate(index int, err error) error {
	return fmt.Errorf("%s %d: %w", b.place, b.first+index, err)
}

func (c *collector) add(b *block, packed *packedSamples) error {
	if err := c.addProblems(b); err != nil {
		return err
	}
	c.header = cmp.Or(b.header, c.header)
	for _, e := range b.events {
		c.declared = append(c.declared, e.what)
		if len(c.declared) > maxEvents {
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
	c.Log.Moves = memo.Append(c.Log.Moves, b.log.Moves...)
	c.Log.Forks = append(c.Log.Forks, b.log.Forks...)
	c.Log.Names = append(c.Log.Names, b.log.Names...)
	c.Log.Files = append(c.Log.Files, b.log.Files...)
	c.HasStackBytes = c.HasStackBytes || b.hasStackBytes
	c.hasCodeBytes = c.hasCodeBytes || b.hasCodeBytes
	return c.addSamples(packed, c.numberFrames(&b.frames))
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
		c.CutOff = b.locate(b.cutOff.index, b.cutOff.what).Error()
		c.Warnings = append(c.Warnings, c.CutOff)
	}
	for _, f := range b.ignored {
		if len(c.ignored) < maxIgnoredFields && !slices.Contains(c.ignored, f.fieldName) {
			c.ignored = append(c.ignored, f.fieldName)
			c.Warnings = append(c.Warnings, b.locate(f.warning.index, f.warning.what).Error())
		}
	}
	return nil
}

// numberFrames returns the place in the log of each of a block's named frames.
func (c *collector) numberFrames(own *frameSet) []uint32 {
	numbers := make([]uint32, len(own.frames))
	for i, hash := range own.hashes {
		numbers[i] = uint32(c.frames.number(hash, func() samples.Frame { return own.frames[i] }))
	}
	return numbers
}

func (c *collector) addSamples(packed *packedSamples, frameNumbers []uint32) error {
	if packed.count == 0 {
		return nil
	}
	c.SampleCount += int64(packed.count)
	c.blocks = append(c.blocks, spooledBlock{
		offset: c.spool.Len(), rowBytes: int64(len(packed.rows)), dataBytes: int64(len(packed.data)),
		count: packed.count, squeezed: packed.squeezed, stacks: packed.stacks, frameNumbers: frameNumbers,
	})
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
	case c.header == nil && c.CutOff != "":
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
		Arch: parseArch(c.header.arch), Events: events.all, Clock: c.info.clock,
		Series: c.header.series, KernelWalked: c.isKernelWalked(), Finished: c.info.finished, Duration: c.info.duration,
		LostSamples: c.info.lostSamples, LostRecords: c.info.lostRecords,
	}
	if c.info.wallOffset.given {
		c.Source.WallOffset = new(c.info.wallOffset.value)
	}
	c.Log.Code, c.Log.Frames = slices.Concat(c.code...), c.frames.frames
	c.code, c.frames = nil, frameSet{}
	JoinRepeats(&c.Log)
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
	return nil
}

// isKernelWalked has to guess for version 1, where only recordings of perf events have both a kernel's
// release and mappings.
func (c *collector) isKernelWalked() bool {
	if c.info.version == 1 {
		return c.info.host.KernelRelease != "" && len(c.Log.Mappings) > 0
	}
	return c.info.walkedBy == walkedByKernel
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
