package perfdata

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/stackmend/stackmend/ingest"
)

// maxJoined is far above what anyone joins, and bounds the memory that a file of headers can take.
const maxJoined = 1 << 12

// read reads all recordings of a file. cat joins them, and so do two runs of perf record -o - into
// one pipe. Each has its own events and processes.
func read(file *ingest.File, options ingest.Options) (*ingest.Recording, error) {
	first, start, err := readOne(file, options)
	if err != nil {
		return nil, err
	}
	closers := []io.Closer{closer(first.Close)}
	first.Close = func() error { return closeAll(closers) }
	for start != 0 {
		rest := &ingest.File{ReaderAt: tail{file, start}, Size: file.Size - start, Path: file.Path}
		rec, next, err := readOne(rest, options)
		if err == nil {
			closers, rec.Close = append(closers, closer(rec.Close)), nil
			first.Joined = append(first.Joined, rec)
		}
		if len(first.Joined) > maxJoined {
			err = fmt.Errorf("more recordings are joined than the limit of %d", maxJoined)
		}
		if err != nil {
			err = fmt.Errorf("the recording that is joined on at offset %#x: %w", start, err)
			if !options.KeepGoing && !errors.Is(err, io.ErrUnexpectedEOF) {
				return nil, errors.Join(err, first.Close())
			}
			first.Warnings = append(first.Warnings, err.Error()+"; left out the rest")
			break
		}
		if next == 0 {
			break
		}
		start += next
	}
	return first, nil
}

// findNext notes where another recording follows the one whose records have been scanned.
func (p *reader) findNext(records *section) error {
	// A writer may pad its last section.
	const mostPadding = 4 << 10
	if records.endsAtMagic {
		p.next = records.end
	}
	end := max(p.end, records.end)
	if records.openEnded || end >= p.file.Size {
		return nil
	}
	rest, release, err := p.file.View(end, min(p.file.Size-end, mostPadding))
	if err != nil {
		return err
	}
	defer release()
	for i := range rest {
		if startsRecording(rest[i:]) {
			p.next = end + int64(i)
			break
		}
	}
	return nil
}

func startsRecording(data []byte) bool {
	return bytes.HasPrefix(data, []byte(magicLittle)) || bytes.HasPrefix(data, []byte(magicBig))
}

// tail is a file from an offset on.
type tail struct {
	file  *ingest.File
	start int64
}

func (t tail) ReadAt(p []byte, offset int64) (int, error) { return t.file.ReadAt(p, t.start+offset) }

func (t tail) View(offset, size int64) (data []byte, release func(), err error) {
	return t.file.View(t.start+offset, size)
}

type closer func() error

func (c closer) Close() error { return c() }
