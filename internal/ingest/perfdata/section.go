package perfdata

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"unicode/utf8"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/cursor"
)

// windowSize is how much of a file the first pass looks at, and so keeps in memory, at a time.
const windowSize = 4 << 20

// section is a stretch of a file that holds nothing but records.
type section struct {
	file       *ingest.File
	start, end int64
	// name says in a message what the offsets count in. It is empty for the input itself.
	name string
	// openEnded is set if the writer may have been stopped in the middle of the last record.
	openEnded bool
	// endsAtMagic is set once another recording is found to begin at end.
	endsAtMagic bool
	// inflated is set for the records that were compressed.
	inflated bool
}

func (s *section) errorAt(offset int64, err error) error {
	if s.name != "" {
		return fmt.Errorf("%s, offset %#x: %w", s.name, offset, err)
	}
	return fmt.Errorf("offset %#x: %w", offset, err)
}

var (
	// errCutOff says that a section ends before its last record does.
	errCutOff = errors.New("the record is cut off")
	// errEnd says that no record is left.
	errEnd = errors.New("no more records")
)

// damageError says that the bytes where a record should begin are not one.
type damageError struct{ error }

// walker hops from record to record through a section.
type walker struct {
	*section
	order cursor.Order
	// at is the offset of the next record, and window holds the bytes from there on.
	at      int64
	window  []byte
	release func()
	// warmUntil is the offset up to which the window is in the cache.
	warmUntil int64
}

func (s *section) walk(order cursor.Order) *walker {
	return &walker{section: s, order: order, at: s.start}
}

func (w *walker) close() {
	if w.release != nil {
		w.release()
	}
	w.window, w.release = nil, nil
}

// need makes the window hold size bytes, or all that are left.
func (w *walker) need(size int64) (err error) {
	if left := w.end - w.at; int64(len(w.window)) < min(size, left) {
		w.close()
		w.window, w.release, err = w.file.View(w.at, min(max(size, windowSize), left))
	}
	return err
}

// skip passes over size bytes, which the section must have.
func (w *walker) skip(size int64) {
	w.at += size
	w.window = w.window[min(size, int64(len(w.window))):]
}

// next reads a record. Its error is errEnd, errCutOff, a damageError or the file's own.
func (w *walker) next(r *record) error {
	r.offset = w.at
	if len(w.window) < headerSize {
		if err := w.need(headerSize); err != nil {
			return err
		} else if len(w.window) < headerSize {
			return w.endsEarly()
		}
	}
	size := r.readHeader(w.order, w.window)
	if !r.isPlausible(size) {
		return w.notARecord(r.implausible(size))
	}
	if size > int64(len(w.window)) {
		if size > w.end-w.at {
			return w.endsEarly()
		} else if err := w.need(size); err != nil {
			return err
		}
	}
	if w.at >= w.warmUntil && size < denseRecord {
		w.warm()
	}
	r.body = w.window[headerSize:size]
	w.skip(size)
	return nil
}

// denseRecord is the size below which hopping through records is slower than reading all of them.
const denseRecord = 1 << 10

// warm pulls the next records into the processor's cache. Each hop waits for the header before it,
// whereas these loads overlap, which makes the first pass three times as fast.
func (w *walker) warm() {
	const distance, cacheLine = 16 << 10, 64
	ahead := w.window[:min(len(w.window), distance)]
	var sum byte
	for i := 0; i < len(ahead); i += cacheLine {
		sum += ahead[i]
	}
	runtime.KeepAlive(sum)
	w.warmUntil = w.at + int64(len(ahead))
}

// skipPayload passes over bytes that follow a record but do not count in its size.
func (w *walker) skipPayload(size uint64) error {
	if size > uint64(w.end-w.at) {
		return w.runsOver()
	}
	w.skip(int64(size))
	return nil
}

func (w *walker) endsEarly() error {
	if w.at == w.end {
		return errEnd
	}
	return w.runsOver()
}

func (w *walker) runsOver() error {
	if w.openEnded {
		return errCutOff
	}
	return damageError{errors.New("a record runs past the end of the data")}
}

// notARecord tells damage from what may trail the records: the zeros that a crash leaves, or
// perf's messages, if its two output streams went to one file, or another recording.
func (w *walker) notARecord(cause error) error {
	if w.openEnded && w.name == "" && startsRecording(w.window) {
		w.end, w.endsAtMagic = w.at, true
		return errEnd
	}
	if w.openEnded && w.end-w.at <= int64(len(w.window)) {
		if bytes.IndexByte(w.window, 0) < 0 && utf8.Valid(w.window) {
			return errEnd
		}
		if len(bytes.TrimLeft(w.window, "\x00")) == 0 {
			return errCutOff
		}
	}
	return damageError{cause}
}

// resume moves on from damage to where a run of records begins, or to the end.
func (w *walker) resume() error {
	for w.at < w.end {
		w.skip(1)
		if err := w.need(runLength << 16); err != nil {
			return err
		}
		if w.startsRun() {
			break
		}
	}
	return nil
}

// runLength is how many known headers in a row are no accident.
const runLength = 4

func (w *walker) startsRun() bool {
	data := w.window
	for range runLength {
		if len(data) < headerSize {
			return len(data) == 0
		}
		var r record
		size := r.readHeader(w.order, data)
		if !r.isPlausible(size) || r.kind > recordCompressed2 || size > int64(len(data)) {
			return false
		}
		data = data[size:]
	}
	return true
}
