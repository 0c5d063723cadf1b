// Package spool keeps the bytes of an input that must be read more than once.
package spool

import (
	"fmt"
	"os"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/memo"
)

// spoolMemory is how much a spool holds before it moves to a file.
const spoolMemory = 4 << 20

// Spool keeps bytes that must be read more than once: in memory while they are few, then in a
// private temporary file. That file has no name where the system allows, so not even a killed
// process leaves it behind. The zero Spool is empty.
type Spool struct {
	memory []byte
	file   *os.File
	named  bool
	size   int64
}

// Write appends to the spool. It does not buffer, so write in large pieces.
func (s *Spool) Write(data []byte) (int, error) {
	if s.file == nil && len(s.memory)+len(data) <= spoolMemory {
		s.memory = memo.Append(s.memory, data...)
	} else if err := s.spill(data); err != nil {
		return 0, fmt.Errorf("temporary file: %w", err)
	}
	s.size += int64(len(data))
	return len(data), nil
}

func (s *Spool) spill(data []byte) (err error) {
	if s.file == nil {
		s.file, err = os.CreateTemp("", "stackmend-spool-")
		if err != nil {
			return err
		}
		s.named = os.Remove(s.file.Name()) != nil
		if _, err := s.file.Write(s.memory); err != nil {
			return err
		}
		s.memory = nil
	}
	_, err = s.file.Write(data)
	return err
}

// Len returns the number of bytes written, which is the offset of the next.
func (s *Spool) Len() int64 { return s.size }

// File returns what has been written so far. It is valid until the spool is closed.
func (s *Spool) File() *ingest.File {
	if s.file == nil {
		return ingest.NewFile(s.memory)
	}
	return &ingest.File{ReaderAt: s.file, Size: s.size}
}

// Close frees the spool.
func (s *Spool) Close() error {
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	if s.named {
		err = os.Remove(s.file.Name())
	}
	*s = Spool{}
	return err
}

// MaxDecompressedBytes returns the most that compressed data of the given size may expand to:
// a thousand times as much, and 256 MiB.
func MaxDecompressedBytes(compressed int64) int64 { return 256<<20 + 1000*compressed }
