package perfdata

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/internal/regular"
	"github.com/stackmend/stackmend/samples"
)

// Format is perf.data. A directory of perf record --threads is read through its file "data".
var Format = ingest.Format{
	Name: "perf.data", Extensions: []string{".data", ".perf"}, MainFile: "data", Recognizes: recognizes, Read: read,
}

func recognizes(head []byte) bool {
	return slices.ContainsFunc([]string{magicLittle, magicBig, magicVersion1, magicReportSample}, func(magic string) bool {
		return bytes.HasPrefix(head, []byte(magic))
	})
}

// reader holds the state of the first pass.
type reader struct {
	dialect
	tasks
	file    *ingest.File
	options ingest.Options
	source  samples.Source
	// opened holds the files that the reader itself has opened.
	opened []io.Closer

	tickTime func(ticks uint64) int64

	pipe bool
	// end is the offset after all that the header describes, and next that of a joined recording.
	end, next int64
	// loaded counts the bytes of the header that were read into memory.
	loaded          int64
	features        map[uint64][]byte
	featureOffsets  map[uint64]int64
	buildIDs        map[string]string
	namesByConfig   map[uint64]string
	initialMappings *section
	android         android

	chunks      []*chunk
	sampleCount int
	// open is the chunk that the next sample may join, or nil.
	open *chunk
	raw  rawSample
	// maxChain is the depth at which chains stop, unless an attr says otherwise.
	maxChain       int
	largestSample  int
	totals         totals
	deferredChains map[string][]byte
	// payloads are those of the current section's compressed records.
	payloads    []extent
	hasAuxTrace bool

	cut, firstDamage error
	damaged          int
}

// readOne reads the recording at the start of a file, and returns where the next begins, or 0.
func readOne(file *ingest.File, options ingest.Options) (rec *ingest.Recording, next int64, err error) {
	p := &reader{
		dialect: dialect{maxBranches: defaultMaxBranches, deferred: map[deferredKey][]byte{}},
		file:    file, options: options, maxChain: defaultMaxChain,
		features: map[uint64][]byte{}, featureOffsets: map[uint64]int64{},
		buildIDs: map[string]string{}, namesByConfig: map[uint64]string{},
		totals: totals{}, deferredChains: map[string][]byte{},
	}
	fault := mapped.Guard(func() { err = p.firstPass() })
	if fault != nil {
		err = errChanged
	}
	if err != nil {
		return nil, 0, errors.Join(err, closeAll(p.opened))
	}
	return p.recording(), p.next, nil
}

func (p *reader) firstPass() error {
	records, err := p.readHeader()
	if err != nil {
		return err
	}
	if p.initialMappings != nil {
		if err := p.scan(p.initialMappings); err != nil {
			return err
		}
	}
	if err := p.scan(records); err != nil {
		return err
	}
	if err := p.findNext(records); err != nil {
		return err
	}
	switch {
	case p.hasFeature(featureStat) && len(p.chunks) == 0:
		return errors.New("this file holds the counts of perf stat record, and no samples")
	case len(p.attrs.all) == 0:
		return fmt.Errorf("offset %#x: the recording ends before it describes any event", records.end)
	case p.hasFeature(featureDirectory):
		if err := p.scanDirectory(); err != nil {
			return err
		}
	}
	if err := p.readFeatures(); err != nil {
		return err
	}
	p.describeSource()
	p.wall, err = p.findWallTime()
	return err
}

// scanDirectory scans the files of bare records that perf's threads wrote beside the header.
func (p *reader) scanDirectory() error {
	const alone = "this is only the header of a perf record --threads directory; give the whole directory"
	if p.file.Path == "" {
		return errors.New(alone)
	}
	for n := 0; ; n++ {
		name := fmt.Sprint("data.", n)
		file, err := p.openBeside(name)
		switch missing := errors.Is(err, fs.ErrNotExist); {
		case missing && n == 0:
			return errors.New(alone)
		case missing:
			return nil
		case err != nil:
			return err
		}
		if err := p.scan(&section{file: file, end: file.Size, name: name, openEnded: true}); err != nil {
			return err
		}
	}
}

func (p *reader) openBeside(name string) (*ingest.File, error) {
	path := filepath.Join(filepath.Dir(p.file.Path), name)
	file, info, err := regular.Open(path)
	if errors.Is(err, regular.ErrNotRegular) {
		return nil, fmt.Errorf("%s is %w", name, err)
	} else if err != nil {
		return nil, err
	}
	p.opened = append(p.opened, file)
	return &ingest.File{ReaderAt: file, Size: info.Size(), Path: path}, nil
}

func closeAll(files []io.Closer) (err error) {
	for _, file := range files {
		err = errors.Join(err, file.Close())
	}
	return err
}

func (p *reader) recording() *ingest.Recording {
	p.log.Code = p.kernelCode()
	if info, err := os.Stat(p.file.Path); err == nil && p.log.Host.RecordedAt == 0 {
		p.log.Host.RecordedAt = info.ModTime().UnixNano()
	}
	p.attachBuildIDs()
	p.log.Files = p.android.embeddedFiles(p.log.Mappings)

	// The chunks keep only what they need of the reader alive.
	d, chunks, opened, skipDamage := new(p.dialect), p.chunks, p.opened, p.options.KeepGoing
	rec := &ingest.Recording{
		Source: p.source, Log: p.log, Warnings: p.warnings(), TickTime: p.tickTime, SampleCount: int64(p.sampleCount),
		HasStackBytes: slices.ContainsFunc(p.attrs.all, func(a *attr) bool { return a.sampled && a.has(sampleStackUser) }),
		EndsWithCopy:  slices.ContainsFunc(p.attrs.all, func(a *attr) bool { return a.sampled && a.flags&flagExcludeCallchainUser != 0 }),
		Close:         func() error { return closeAll(opened) },
		Chunks: func(yield func(ingest.Chunk) bool) {
			for _, c := range chunks {
				if !yield(func(batch *samples.Batch) (func(), error) { return c.decode(d, skipDamage, batch) }) {
					return
				}
			}
		},
	}
	if p.cut != nil {
		rec.CutOff = p.cut.Error()
	}
	if p.wall != nil {
		p.wall.addTo(rec, p.attrs.all)
	}
	return rec
}

func (p *reader) describeSource() {
	for _, a := range p.attrs.all {
		a.name = cmp.Or(a.name, p.namesByConfig[a.config])
		p.source.Arch = cmp.Or(p.source.Arch, archOfRegisters(a.userRegisters))
		a.maxStack = cmp.Or(a.maxStack, p.maxChain)
		if a.spelling().plain == offCPUName {
			a.isOffCPU, a.maxStack = true, offCPUMaxStack
		}
		if p.simpleperf && a.has(sampleStackUser) {
			a.maxStack = math.MaxInt // it has unwound the stacks itself
		}
	}
	p.registers = registersOf(p.source.Arch)
	p.source.KernelWalked = true
	p.source.Events = p.attrs.events()
	p.source.Clock = p.attrs.sampledAttrs()[0].clock()
	if p.source.Clock == "realtime" {
		p.source.WallOffset = new(int64)
	}
	p.countLosses(&p.source)
}

func (a *attr) clock() string {
	switch {
	case !a.has(sampleTime):
		return samples.FileOrder
	case a.flags&flagUseClockID == 0:
		return "perf"
	}
	return map[int32]string{0: "realtime", 1: samples.Monotonic, 4: "monotonic_raw", 7: "boottime", 11: "tai"}[a.clockID]
}

func (p *reader) warnings() (warnings []string) {
	if p.cut != nil {
		warnings = append(warnings, p.cut.Error())
	}
	if p.damaged == 1 {
		warnings = append(warnings, fmt.Sprintf("skipped damage at %v", p.firstDamage))
	} else if p.damaged > 1 {
		warnings = append(warnings, fmt.Sprintf("skipped damage in %d places, the first at %v", p.damaged, p.firstDamage))
	}
	if p.hasAuxTrace {
		warnings = append(warnings, "the hardware trace in this recording is not decoded; perf inject --itrace turns it into samples")
	}
	if p.source.Clock == samples.FileOrder {
		warnings = append(warnings, "the samples have no times, so their offsets in the file stand in; perf record -T adds them")
	}
	return warnings
}
