// Package objfile finds the binaries that a recording mapped, makes sure that they are the recorded
// ones, and answers questions about their code: names, source lines, bytes and relocations. The
// code index asks it once it knows which mapping held an address.
//
// A [Library] finds a binary and its debug file (search.go, debugfile.go, split.go, fetch.go) and
// checks them (identity.go). A [File] joins what they hold (sources.go), and reads names from it
// (lines.go, fold.go). Other files each read one structure of ELF, or one runtime's.
//
// Addresses are the ELF file's virtual addresses; [File.Address] gets one from a file offset. The
// kernel's are run-time addresses. Callers pass attribution addresses: nothing here subtracts one.
//
// Files are mapped, not read, and each table is built when it is first needed. Byte slices point
// into the mapping: they are read-only, valid until [Library.Close], and to be read under [mapped.Guard].
// Strings are copies. Everything is safe for concurrent use.
package objfile
