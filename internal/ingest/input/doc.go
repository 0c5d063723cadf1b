// Package input finds and opens inputs, whatever their format.
//
// [Expand] finds the inputs in directories. [Open] makes one of them seekable and plain, by way of
// a spool if it is a stream or compressed, and hands it to the format that recognizes its content.
package input
