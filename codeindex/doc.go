// Package codeindex answers what code was at an address of a process at a time, and what is known
// of that code: its names, lines, frame states and calls.
//
// Readers gather a [Log] of code events. [New] indexes it by address and time, so samples can be
// looked up in any order, on all cores. Each goroutine asks through a [View] of its own, which
// turns an address into an interned frame; the frame's [Region] knows the rest. Nothing is opened,
// parsed or indexed until a sample needs it.
package codeindex
