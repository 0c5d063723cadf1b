// Package perfdata reads the perf.data files of Linux perf and Android's simpleperf: file and
// pipe mode, either byte order, compressed or not, whole or cut off, and the directories of
// perf record --threads.
//
// The first pass hops from one record header to the next. It gathers the records that describe
// code and processes, and notes where each chunk of samples lies. Chunks then decode on any core,
// straight from the file's pages. Nothing is sorted, since the code index works by time.
//
// A recording that has the stacks of waits takes one more pass, to make the event wall (wall.go).
//
// Layouts are given beside their decoders. They follow Linux's include/uapi/linux/perf_event.h
// and tools/perf/util/evsel.c, and simpleperf's record_file_format.h.
package perfdata
