// Package chain is the machine that runs visitors over the batches of one input.
//
// A million samples hold perhaps a hundred thousand distinct stacks. So the machine runs the stack
// steps only on a chain that it has not met in that process, and remembers the result with the span
// of time in which the code that they looked up stays the same. A sample step must see every row;
// it splits the stack steps into segments, each of which is remembered by itself.
package chain
