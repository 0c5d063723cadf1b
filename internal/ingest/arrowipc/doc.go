// Package arrowipc reads Arrow IPC streams and files that may be damaged or hostile.
//
// It stands in for Arrow's own Go reader, which allocates whatever a length field asks for,
// ignores the checksums of compressed buffers, and decodes on one goroutine only. Here nothing is
// allocated on a file's word but decompressed buffers, which have a limit, and each batch can be
// loaded on any goroutine. Columns are views of the batch's bytes: each offset and index is checked
// when it is used, and [Guard] turns a failed check into an error.
//
// Numbers of flatbuffer slots and types are those of Message.fbs and Schema.fbs in the Arrow
// format's specification.
package arrowipc
