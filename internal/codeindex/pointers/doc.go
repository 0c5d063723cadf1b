// Package pointers keeps a program's data out of what stackmend writes.
//
// A sampler copies registers and stack words blindly. So does its frame-pointer walk: where a
// function uses the frame pointer for something else, the walk reads data as return addresses. Any
// of these words may be a password or a key. The rule is that a word is kept only if it points at
// code or into the stack, which is all that unwinding needs. Any other but zero becomes
// [samples.Withheld].
//
// [Filter] applies the rule to raw samples, for the recorder and for pack. Frames get it from the
// code index, which knows best what is code.
package pointers
