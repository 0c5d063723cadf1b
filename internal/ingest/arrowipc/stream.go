package arrowipc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/stackmend/stackmend/ingest"
)

const (
	fileMagic    = "ARROW1"
	continuation = "\xff\xff\xff\xff"
	endOfStream  = continuation + "\x00\x00\x00\x00"

	maxMetadataBytes = 16 << 20
)

// The members of the union MessageHeader.
const (
	schemaMessage = iota + 1
	dictionaryMessage
	recordBatchMessage
)

// ErrCutOff is the error of a stream that ends inside a message.
var ErrCutOff = errors.New("the file is cut off here")

var errNextStream = errors.New("data follows the end of a stream")

// Recognizes reports whether head begins an IPC stream or file.
func Recognizes(head []byte) bool {
	return bytes.HasPrefix(head, []byte(fileMagic)) || bytes.HasPrefix(head, []byte(continuation))
}

// Stream reads an IPC file, or IPC streams one after another. A file that has lost its footer is read as the stream
// that it holds.
type Stream struct {
	file *ingest.File
	// offset is where the next message begins, and unread is how much all further ones may take.
	offset, unread    int64
	isFile, hasFooter bool
	// blocks are the footer's entries for the messages that are left.
	blocks       []byte
	schema       *schema
	dictionaries map[int64][]dictionaryPart
}

// Open reads the schema.
func Open(file *ingest.File) (*Stream, error) {
	s := &Stream{file: file, unread: file.Size, dictionaries: map[int64][]dictionaryPart{}}
	s.isFile = s.hasAt(0, fileMagic)
	if s.isFile {
		if s.hasEnd() {
			return s, s.readFooter()
		}
		s.offset = 8
	}
	err := s.message(func(kind int, m *Batch) (err error) {
		if kind != schemaMessage {
			return errDamaged
		}
		s.schema, err = parseSchema(m.header)
		return err
	})
	if errors.Is(err, io.EOF) {
		err = errors.New("the Arrow stream has no schema")
	}
	return s, err
}

// blockBytes is the size of a footer's entry, which begins with a message's offset.
const blockBytes = 24

// readFooter reads what an IPC file ends in: a table, its length in four bytes, and the magic.
func (s *Stream) readFooter() error {
	end := s.file.Size - int64(len(fileMagic)) - 4
	err := Guard(func() error {
		length, err := s.readAt(end, 4)
		if err != nil {
			return err
		}
		size := int64(load(length, 0, 4))
		data, err := s.readAt(end-size, size)
		if err != nil {
			return err
		}
		footer := rootTable(data)
		s.hasFooter, s.blocks = true, slices.Concat(footer.vector(2, blockBytes), footer.vector(3, blockBytes))
		if s.endOfBlocks() < end-size-int64(len(endOfStream))-maxPadding {
			return errors.New("it does not cover the file; Arrow files cannot be joined, only Arrow streams")
		}
		s.schema, err = parseSchema(footer.table(1))
		return err
	})
	if err != nil {
		return fmt.Errorf("offset %#x: the footer: %w", end, err)
	}
	return nil
}

// maxPadding is the most that writers align messages to.
const maxPadding = 64

// endOfBlocks returns where the last of the footer's messages ends, if it lists any.
func (s *Stream) endOfBlocks() (end int64) {
	if len(s.blocks) == 0 {
		return s.file.Size
	}
	for block := range slices.Chunk(s.blocks, blockBytes) {
		offset, headerSize, bodySize := load(block, 0, 8), load(block, 2, 4), load(block, 2, 8)
		end = max(end, int64(offset+headerSize+bodySize))
	}
	return end
}

// Columns describes the table.
func (s *Stream) Columns() []*Field { return s.schema.root.children }

// Batches yields the record batches. An error, which names the offset, ends them.
func (s *Stream) Batches() iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		for {
			var batch *Batch
			err := s.message(func(kind int, m *Batch) (err error) {
				switch kind {
				case schemaMessage: // another stream was joined to this one
					s.schema, err = parseSchema(m.header)
					s.dictionaries = map[int64][]dictionaryPart{}
					return err
				case dictionaryMessage:
					return s.addDictionary(m)
				case recordBatchMessage:
					batch, m.root = m, &s.schema.root
					return m.countRows()
				}
				return errDamaged
			})
			switch {
			case errors.Is(err, io.EOF):
				return
			case err != nil:
				yield(nil, err)
				return
			case batch != nil && !yield(batch, nil):
				return
			}
		}
	}
}

// countRows refuses far more rows than the body could hold, even compressed.
func (b *Batch) countRows() error {
	rows := b.header.int64(0)
	b.Rows = int(rows)
	if rows < 0 || rows > 1<<16+1000*b.Size {
		return errDamaged
	}
	return nil
}

// addDictionary leaves the dictionaries of earlier batches as they are.
func (s *Stream) addDictionary(m *Batch) error {
	id, isDelta := m.header.int64(0), m.header.uint8(2) != 0
	values := s.schema.dictionaries[id]
	m.header, m.root = m.header.table(1), &Field{children: []*Field{values}}
	if err := m.countRows(); err != nil || values == nil {
		return errDamaged
	}
	var parts []dictionaryPart
	start := 0
	if isDelta {
		parts = s.dictionaries[id]
		must(len(parts) > 0)
		start = parts[len(parts)-1].end
	}
	if !hasDictionary(values) {
		m.dictionaries = nil // or each dictionary would keep all earlier ones in memory
	}
	s.dictionaries = maps.Clone(s.dictionaries)
	s.dictionaries[id] = append(parts, dictionaryPart{start, start + m.Rows, sync.OnceValues(m.loadValues)})
	return nil
}

func hasDictionary(f *Field) bool {
	return f.layout == dictionaryIndices || slices.ContainsFunc(f.children, hasDictionary)
}

// message hands the next message to use. Its error is [io.EOF] if there is none.
func (s *Stream) message(use func(kind int, m *Batch) error) error {
	if s.hasFooter {
		if len(s.blocks) == 0 {
			return io.EOF
		}
		s.offset, s.blocks = int64(load(s.blocks, 0, 8)), s.blocks[blockBytes:]
	}
	start := s.offset
	err := Guard(func() error {
		metadata, err := s.metadata()
		for errors.Is(err, errNextStream) {
			metadata, err = s.metadata()
		}
		if err != nil {
			return err
		}
		root := rootTable(metadata)
		m := &Batch{
			Offset: start, file: s.file, dictionaries: s.dictionaries,
			header: root.table(2), body: s.offset, Size: root.int64(3),
		}
		if err := s.skip(m.Size); err != nil {
			return err
		}
		return use(root.uint8(1), m)
	})
	if err != nil {
		return fmt.Errorf("offset %#x: %w", start, err)
	}
	return nil
}

func (s *Stream) metadata() ([]byte, error) {
	if s.offset == s.file.Size && !s.hasFooter {
		return nil, io.EOF
	}
	prefix, err := s.read(8)
	switch {
	case err != nil:
		return nil, err
	case string(prefix) == endOfStream && s.hasFooter:
		return nil, errDamaged
	case string(prefix) == endOfStream && (s.isFile || s.offset == s.file.Size):
		return nil, io.EOF
	case string(prefix) == endOfStream:
		return nil, errNextStream
	case load(prefix, 0, 8) == 0 && !s.hasEnd(): // what a file system leaves of an interrupted write
		return nil, ErrCutOff
	case string(prefix[:4]) != continuation || load(prefix, 1, 4) > maxMetadataBytes:
		return nil, errDamaged
	}
	return s.read(int64(load(prefix, 1, 4)))
}

func (s *Stream) read(size int64) ([]byte, error) {
	start := s.offset
	if err := s.skip(size); err != nil {
		return nil, err
	}
	return s.readAt(start, size)
}

func (s *Stream) readAt(offset, size int64) ([]byte, error) {
	if offset < 0 || size > maxMetadataBytes {
		return nil, errDamaged
	}
	data := make([]byte, size)
	if n, err := s.file.ReadAt(data, offset); n < len(data) {
		return nil, errors.New(err.Error()) // not to be taken for the stream's end
	}
	return data, nil
}

// skip tells a file that is cut off from a damaged length by whether the file has its end.
func (s *Stream) skip(size int64) error {
	switch {
	case size >= 0 && size <= min(s.unread, s.file.Size-s.offset):
		s.offset, s.unread = s.offset+size, s.unread-size
		return nil
	case size < 0 || s.hasEnd():
		return errDamaged
	}
	return ErrCutOff
}

func (s *Stream) hasEnd() bool {
	end := endOfStream
	if s.isFile {
		end = fileMagic
	}
	return s.hasAt(s.file.Size-int64(len(end)), end)
}

func (s *Stream) hasAt(offset int64, text string) bool {
	data := make([]byte, len(text))
	n, _ := s.file.ReadAt(data, offset)
	return string(data[:n]) == text
}
