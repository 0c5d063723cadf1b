// Package engine joins the stages: it opens inputs, makes the passes over them on all cores, hands
// the batches to the writers in order, and decides which files may be written.
//
// The root package is its public face. docs/architecture.md draws the passes.
package engine
