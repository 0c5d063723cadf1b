// Package samples holds CPU samples in columns, and the frames and stacks that they resolve to.
// It is the vocabulary of the pipeline and knows of no other stage.
//
// A reader appends each [Sample] to a [Batch], with its chain of raw addresses. The visitors'
// chain then gives every row a stack of [Frame] values, kept in the input's [Table], and
// exports read those.
//
// Chains and stacks are innermost first. Times are nanoseconds on the input's clock. A batch
// belongs to one goroutine at a time; a table is shared by all, and what it returns never changes.
package samples
