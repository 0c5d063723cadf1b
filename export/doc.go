// Package export writes the batches that have passed the visitors' chain as pprof, Arrow, Parquet
// or folded stacks. It is the end of the pipeline, and knows only package samples.
//
// [FormatOf] picks a [Format], which makes a [Writer].
//
// Whatever a file numbers, it numbers in order of first appearance, so its bytes depend on neither
// the cores nor the size of batches. A writer lets go of an input's table when the next begins.
package export
