// Package visitors holds the visitor contract, the built-in visitors, and the chain that runs them
// over batches.
//
// A visitor is a struct of options that implements [Visitor], and a [Definition] gives it a name
// for chain files. It works in steps of two kinds. A sample step may read any column and runs for
// every sample. A stack step sees only resolved frames and the code index, so the chain runs it
// once per distinct stack and remembers the result.
//
// Steps run on many goroutines at once, in no order. Frames are innermost first.
package visitors
