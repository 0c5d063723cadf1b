package codeindex

import "github.com/stackmend/stackmend/internal/memo"

// history is a log's code, mappings and threads, sorted by process and time.
type history struct {
	processes processes
	threads   threadNames
}

// Share lets the indexes of the log's later copies sort its events once for all. The copies may differ
// only in Frames, Files and Host. Without that, a thousand files of one run would each sort the code of all.
func (l *Log) Share() { l.shared = new(memo.Lazy[history]) }

func (l *Log) history() history {
	sorted := func() history { return history{newProcesses(l), newThreadNames(l)} }
	if l.shared == nil {
		return sorted()
	}
	return *l.shared.Get(sorted)
}
