// Package report counts what a run did and what is still wrong with its stacks, and puts that in
// the user's words.
//
// Each input has a [Census], which sees its batches before and after the chain. A [Sums] adds the
// inputs up, and ends in an [export.Report] with its summary.
package report
