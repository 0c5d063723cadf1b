// Package debuginfo maps an address to its source line and its chain of inlined calls, from
// little-endian DWARF 2 to 5 with the extensions of dwz, split into .dwo or .dwp files or not.
//
// Its cost follows the code that is asked about. It reads a compilation unit when an address first
// falls into it, a function's inlined calls when one falls into the function, and a compressed
// section only as far as those lie. Damage is not reported: what cannot be read has no lines.
//
// Package debug/dwarf needs every section inflated in full, allocates for each entry that it
// passes, and cannot follow a reference into a supplementary file.
package debuginfo
