package perfdata

import (
	"errors"
	"fmt"
	"io"

	"github.com/stackmend/stackmend/internal/cursor"
)

const (
	magicLittle = "PERFILE2"
	magicBig    = "2ELIFREP"
	// The magics of related formats, which are refused by name.
	magicVersion1     = "PERFFILE"
	magicReportSample = "SIMPLEPERF"

	pipeHeaderSize = 16
	fileHeaderSize = 104
	// extentSize is that of an extent in the file: u64 offset, u64 size.
	extentSize = 16
)

// extent is a range of a file's bytes.
type extent struct{ offset, size int64 }

// readExtent reads an extent. Its numbers are capped so that their sum cannot overflow.
func readExtent(c *cursor.Cursor) extent {
	return extent{int64(min(c.U64(), 1<<61)), int64(min(c.U64(), 1<<61))}
}

func (e extent) end() int64 { return e.offset + e.size }

// load reads an extent of the header, which holds what. All of them together cannot be larger
// than the file, so extents that overlap do not multiply its size in memory.
func (p *reader) load(e extent, what string) ([]byte, error) {
	if e.size == 0 {
		return nil, nil
	}
	if e.end() > p.file.Size {
		return nil, fmt.Errorf("offset %#x: the file ends within %s: %w", p.file.Size, what, io.ErrUnexpectedEOF)
	}
	p.loaded += e.size
	if p.loaded > p.file.Size {
		return nil, fmt.Errorf("offset %#x: other parts of the header overlap %s", e.offset, what)
	}
	p.end = max(p.end, e.end())
	data := make([]byte, e.size)
	_, err := io.ReadFull(io.NewSectionReader(p.file, e.offset, e.size), data)
	return data, err
}

// readHeader reads all that lies outside the records, and returns where those are. After the
// magic comes the header's size, which tells pipe mode from file mode.
func (p *reader) readHeader() (*section, error) {
	head, err := p.load(extent{0, pipeHeaderSize}, "the header")
	if err != nil {
		return nil, err
	}
	switch string(head[:8]) {
	case magicLittle:
	case magicBig:
		p.order.Big = true
	case magicVersion1:
		return nil, errors.New("this is version 1 of perf.data, from Linux 3.3 or older, which cannot be read")
	default:
		return nil, errors.New("this is the output of simpleperf report-sample; give its perf.data instead")
	}
	switch size := p.order.U64(head[8:]); {
	case size == pipeHeaderSize:
		p.pipe = true
		return &section{file: p.file, start: pipeHeaderSize, end: p.file.Size, openEnded: true}, nil
	case size < fileHeaderSize:
		return nil, fmt.Errorf("offset 0x8: no header has the size %d", size)
	}
	return p.readFileHeader()
}

// readFileHeader reads on in file mode: the size of an attr's entry; the extents of the attrs,
// the data and an obsolete table; and a bitmap of features.
func (p *reader) readFileHeader() (*section, error) {
	head, err := p.load(extent{pipeHeaderSize, fileHeaderSize - pipeHeaderSize}, "the header")
	if err != nil {
		return nil, err
	}
	c := p.order.Cursor(head)
	entrySize, attrs, data := c.U64(), readExtent(&c), readExtent(&c)
	c.Skip(extentSize)
	features := p.listFeatures(c.Rest())
	if err := p.readAttrs(attrs, entrySize); err != nil {
		return nil, err
	}
	if data.offset < fileHeaderSize {
		return nil, fmt.Errorf("offset 0x28: the data cannot begin at offset %#x", data.offset)
	}
	records := &section{file: p.file, start: min(data.offset, p.file.Size), end: data.end()}
	// The data's size and the features are written last.
	if data.size == 0 || data.end() > p.file.Size {
		records.end, records.openEnded = p.file.Size, true
		p.noteCut(cutOffAt(p.file.Size, data.size == 0))
		return records, nil
	}
	err = p.loadFeatures(data.end(), features)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		p.noteCut(cutOffAt(p.file.Size, false))
		return records, nil
	} else if err != nil {
		err = p.tolerate(err)
	}
	return records, err
}

func cutOffAt(size int64, killed bool) error {
	cause := "the recording is cut off"
	if killed {
		cause = "the recording is cut off, as its recorder was killed or is still running"
	}
	return fmt.Errorf("offset %#x: %s; all whole records were read, but build ids and event names may be missing", size, cause)
}

// readAttrs reads the table of events. Each entry is an attr and the extent of its ids.
func (p *reader) readAttrs(table extent, entrySize uint64) error {
	if entrySize < firstAttrSize+extentSize || uint64(table.size)%entrySize != 0 {
		return fmt.Errorf("offset 0x10: %d bytes cannot hold events of %d bytes each", table.size, entrySize)
	}
	data, err := p.load(table, "the table of events")
	if err != nil {
		return err
	}
	for c := p.order.Cursor(data); c.More(); {
		a, err := parseAttr(p.order, c.Bytes(entrySize-extentSize))
		if err != nil {
			return err
		}
		ids, err := p.load(readExtent(&c), "an event's ids")
		if err != nil {
			return err
		}
		p.attrs.add(a, p.order.Cursor(ids))
	}
	return nil
}
