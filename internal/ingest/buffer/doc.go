// Package buffer reads and writes sample buffers, the format for anyone with a sampler of their
// own. A buffer is a sequence of records, as JSON Lines or as the rows of an Arrow table;
// docs/buffers.md specifies it.
//
// The records and their fields are described once, by the tables in records.go, sample.go and
// frames.go. A form only supplies values to those tables and takes values from them.
//
// The first pass decodes sections of the file on all cores, and finds all damage. It spools the
// samples in a compact layout of its own, which later passes replay without parsing anything.
// Stack copies that an Arrow file holds uncompressed stay where they are.
package buffer
