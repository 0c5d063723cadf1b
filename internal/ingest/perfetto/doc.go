// Package perfetto reads the stack samples in a Perfetto trace, and skips all else.
//
// A trace is a Trace message of protos/perfetto/trace/trace.proto: a run of packets, each a field
// with the number 1. A sample names its call stack by an id. Stacks, frames, mappings and strings
// are "interned": defined once, in the packet that first needs them or in an earlier one of the same
// sequence. A sequence is the packets of one writer, which may forget its ids and begin again.
//
// Stacks are handed over outermost frame first, as the trace has them.
package perfetto
