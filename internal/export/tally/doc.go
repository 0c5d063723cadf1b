// Package tally is what the exports share: one table of distinct stacks, the events of all inputs,
// and the sums of samples by stack and group.
//
// A writer says which frames it can tell apart, by giving each a number. [Stacks] then numbers the
// stacks that it can tell apart, and [Tally] sums the samples of each. All numbers count up from 0 in
// order of first appearance, so an output depends on neither the cores nor the size of batches.
package tally
