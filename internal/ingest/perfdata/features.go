package perfdata

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/stackmend/stackmend/internal/cursor"
	"github.com/stackmend/stackmend/samples"
)

// The features: facts about the recording, after its data or, in pipe mode, in records.
const (
	featureBuildID    = 2
	featureHostname   = 3
	featureOSRelease  = 4
	featureArch       = 6
	featureEventDesc  = 12
	featureStat       = 19
	featureSampleTime = 21
	featureDirectory  = 24
	featureCompressed = 27
	featureClockData  = 29
)

// featureReaders lists the features that are read, in the order in which that must happen.
var featureReaders = []struct {
	number uint64
	read   func(*reader, *cursor.Cursor) error
}{
	{featureBuildID, (*reader).readBuildIDs},
	{featureHostname, func(p *reader, c *cursor.Cursor) error { p.log.Host.Name = readPaddedText(c); return nil }},
	{featureOSRelease, func(p *reader, c *cursor.Cursor) error { p.log.Host.KernelRelease = readPaddedText(c); return nil }},
	{featureArch, (*reader).readArch},
	{featureEventDesc, (*reader).readEventNames},
	{featureClockData, (*reader).readClock},
	{featureSampleTime, (*reader).readSampleTimes},
	{featureSimpleperfFiles, (*reader).readSimpleperfFiles},
	{featureSimpleperfMeta, (*reader).readSimpleperfMeta},
	{featureSimpleperfFiles2, (*reader).readSimpleperfFiles2},
}

// listFeatures returns the numbers in a bitmap of features, and notes that they are there.
func (p *reader) listFeatures(bitmap []byte) (numbers []uint64) {
	// The bitmap is an array of C longs, so on a big-endian machine their size matters. Like perf,
	// take the size with which it has the host's name.
	const hostname = 1 << featureHostname
	narrow := p.order.Big && p.order.U64(bitmap)&hostname == 0 && p.order.U32(bitmap)&hostname != 0
	for first := 0; first < 8*len(bitmap); first += 64 {
		word := p.order.U64(bitmap[first/8:])
		if narrow {
			word = bits.RotateLeft64(word, 32)
		}
		for ; word != 0; word &= word - 1 {
			number := uint64(first + bits.TrailingZeros64(word))
			numbers = append(numbers, number)
			p.features[number] = nil
			p.simpleperf = p.simpleperf || number >= featureSimpleperfFiles
		}
	}
	return numbers
}

// loadFeatures reads the table at offset, which has an extent for each feature, and loads those
// features that are of use.
func (p *reader) loadFeatures(offset int64, numbers []uint64) error {
	table, err := p.load(extent{offset, int64(len(numbers)) * extentSize}, "the table of features")
	if err != nil {
		return err
	}
	c := p.order.Cursor(table)
	for _, number := range numbers {
		e := readExtent(&c)
		if e.end() > p.file.Size {
			p.noteCut(cutOffAt(p.file.Size, false))
			continue
		}
		p.end = max(p.end, e.end())
		if number == featureSimpleperfInitMap {
			p.initialMappings = &section{file: p.file, start: e.offset, end: e.end()}
		} else if isWanted(number) {
			p.featureOffsets[number] = e.offset
			p.features[number], err = p.load(e, fmt.Sprint("feature ", number))
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func isWanted(number uint64) bool {
	for _, feature := range featureReaders {
		if feature.number == number {
			return true
		}
	}
	return number == featureCompressed
}

func (p *reader) hasFeature(number uint64) bool {
	_, ok := p.features[number]
	return ok
}

// readFeatures runs once all records are read, since pipe mode's come in no fixed order.
func (p *reader) readFeatures() error {
	for _, feature := range featureReaders {
		c := p.order.Cursor(p.features[feature.number])
		if !c.More() {
			continue
		}
		if err := cmp.Or(feature.read(p, &c), checkFit(&c, "it")); err != nil {
			err = fmt.Errorf("offset %#x: feature %d: %w", p.featureOffsets[feature.number], feature.number, err)
			if err := p.tolerate(err); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *reader) readArch(c *cursor.Cursor) error {
	p.source.Arch = samples.Arch(readPaddedText(c))
	if p.source.Arch == "aarch64" {
		p.source.Arch = samples.ARM64
	}
	return nil
}

// readEventNames reads u32 count and u32 attr size, and for each event, in the order of the
// attrs: the attr, u32 number of ids, name, ids.
func (p *reader) readEventNames(c *cursor.Cursor) error {
	count, attrSize := c.U32(), c.U32()
	for i := 0; i < int(count) && !c.Failed(); i++ {
		c.Bytes(uint64(attrSize))
		idCount, name := c.U32(), readPaddedText(c)
		ids := p.order.Cursor(c.Array(uint64(idCount), 8))
		a := p.attrs.byID[ids.U64()]
		if a == nil && int(count) == len(p.attrs.all) {
			a = p.attrs.all[i]
		}
		if a != nil && name != "" {
			a.name = name
		}
	}
	return nil
}

// readClock reads u32 version, u32 clock id, and one moment by the wall clock and by the samples'.
func (p *reader) readClock(c *cursor.Cursor) error {
	c.Skip(8)
	wall, own := c.U64(), c.U64()
	p.source.WallOffset = new(int64(wall - own))
	return nil
}

// readSampleTimes reads the times of the first and the last sample.
func (p *reader) readSampleTimes(c *cursor.Cursor) error {
	c.Skip(8)
	last := int64(c.U64())
	p.log.Host.LastTime = max(p.log.Host.LastTime, last)
	if last != 0 && p.source.WallOffset != nil {
		p.log.Host.RecordedAt = last + *p.source.WallOffset
	}
	return nil
}

// readBuildIDs reads a run of BUILD_ID records, whose headers have no type.
func (p *reader) readBuildIDs(c *cursor.Cursor) error {
	for c.More() {
		c.Skip(4)
		misc, size := c.U16(), c.U16()
		if size < headerSize {
			return errors.New("a build id's entry is shorter than its header")
		}
		if err := p.noteBuildID(&record{misc: misc, body: c.Bytes(uint64(size - headerSize))}); err != nil {
			return err
		}
	}
	return nil
}

// buildIDSize is the most bytes of a build id that perf keeps.
const buildIDSize = 20

// noteBuildID reads BUILD_ID: pid, 20 bytes of id, its length, 3 bytes of padding, path.
func (p *reader) noteBuildID(r *record) error {
	c := p.order.Cursor(r.body)
	c.Skip(4)
	field, path := c.Bytes(buildIDSize+4), readText(&c)
	if err := checkFit(&c, "a build id"); err != nil || r.mode() == samples.Guest {
		return err
	}
	id := field[:buildIDSize]
	if r.misc&miscBuildIDSize != 0 {
		id = id[:min(field[buildIDSize], buildIDSize)]
	}
	if !slices.ContainsFunc(id, func(b byte) bool { return b != 0 }) {
		return nil
	}
	text := hex.EncodeToString(id)
	if known, ok := p.buildIDs[path]; ok && known != text {
		text = "" // the file was replaced, and nothing says which mapping had which
	}
	p.buildIDs[path] = text
	return nil
}

// kernelPath is what the path of the kernel's mapping begins with.
const kernelPath = "[kernel.kallsyms]"

// fileName returns the name that a mapping's file has in the features.
func fileName(path string) string {
	if strings.HasPrefix(path, kernelPath) {
		return kernelPath
	}
	return path
}
