// Package ingest turns an input into code events and batches of samples. It is the first stage
// of the pipeline, and the only one that knows of formats; each has a subpackage.
//
// An input is made seekable and decompressed, and then handed as a [File] to the [Format] that
// recognizes its content. That makes the first of two passes and returns a [Recording], whose
// chunks make the second, on any number of goroutines.
//
// A file that is cut off at its end gives its whole records and one warning. Damage elsewhere is
// an error that names the place, unless [Options.KeepGoing] is set. No message quotes stack bytes.
package ingest
