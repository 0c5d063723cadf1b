package buffer

import (
	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/memo"
)

// Series gathers the code of the buffers that a VM wrote one after another. Its zero value is empty.
type Series struct {
	log codeindex.Log
	// A VM may repeat these in every buffer.
	forks map[codeindex.Fork]bool
	files map[[2]string]bool
}

// Add takes over what a buffer says of code and processes.
func (s *Series) Add(log *codeindex.Log) {
	if s.forks == nil {
		s.forks, s.files = map[codeindex.Fork]bool{}, map[[2]string]bool{}
	}
	s.log.Code = memo.Append(s.log.Code, log.Code...)
	s.log.Moves = memo.Append(s.log.Moves, log.Moves...)
	s.log.Mappings = append(s.log.Mappings, log.Mappings...)
	s.log.Names = append(s.log.Names, log.Names...)
	for _, fork := range log.Forks {
		if !s.forks[fork] {
			s.forks[fork] = true
			s.log.Forks = append(s.log.Forks, fork)
		}
	}
	for _, file := range log.Files {
		if key := [2]string{file.Path, file.BuildID}; !s.files[key] {
			s.files[key] = true
			s.log.Files = append(s.log.Files, file)
		}
	}
}

// Log returns the code of the whole series, with its moves applied, and what [ApplyMoves] warns of.
func (s *Series) Log() (*codeindex.Log, []string) {
	JoinRepeats(&s.log)
	warnings := ApplyMoves(&s.log)
	s.log.Share()
	return &s.log, warnings
}
