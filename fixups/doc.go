// Package fixups holds the repair rules, as pure functions on one stack.
//
// A rule takes frames, innermost first, may change them in place, and returns the result. It reads
// the machine code, so it works with or without names, and tells a [Journal] what it did or why it
// declined. No rule changes a stack that it has already mended. In the order of the default chain,
// the rules are [Mender.Unwind], [Mender.InsertMarker], [Mender.MendGaps] and [Mender.RootTruncation].
//
// # How a caller goes missing
//
// Most functions begin by building a frame record: they push the frame pointer, fp, next to their
// return address, and point fp at the two. A sampler follows fp from record to record. But a small
// function often builds none. Take this program, sampled in crc:
//
//	main ──call──▶ flush ──virtual call──▶ Disk::put ──call──▶ crc
//
//	the stack                                              the sampler's chain
//	│ return into Disk::put │  crc has no frame record     crc     the pc
//	│ flush's fp            │◀── fp
//	│ return into flush     │  Disk::put's record          flush   Disk::put is missing
//	│ main's fp             │
//	│ return into main      │  flush's record              main
//
// That is a gap. The function whose record the walk used, here Disk::put, is the gap's owner.
//
// # How it is found again
//
// A VM may store a pc marker in each frame, which names the owner outright (marker.go). Else
// [Mender.MendGaps] doubts every link that the kernel walked until something shows it (links.go):
//
//  1. Does the inner frame have a record? The unwind data or the instructions say so. If it has, the
//     link is right, and only functions that left by a tail call can lie in it (tailcall.go).
//  2. If not (gap.go), the return address into flush follows the instruction that called the owner. A direct
//     call names it. For an indirect one, the candidates are the callees that other samples show there
//     (collector.go, evidence.go, pairs.go, sightings.go), and those that the vtables allow (indirect.go).
//  3. A candidate fits if its code can get to crc without building another record (callgraph.go, ways.go).
//  4. If exactly one fits (owners.go), it goes into the gap, with any frameless functions between it
//     and the leaf (callsite.go). If several do, or none, [samples.MissingCaller] goes in.
//
// Three kinds of link cannot be judged so: the chain holds a word that is no return address (odd.go),
// a runtime has put another frame's fp into a record (borrowed.go), or the inner frame's code cannot be
// read (unread.go). There, a VM's own stacks are taken at its word.
package fixups

// Journal hears what a rule did.
type Journal interface {
	// Count records a repair, and Decline why none was made. The texts come from a small set.
	Count(what string)
	Decline(why string)
	// Explain records evidence, if Explaining says that anyone wants it.
	Explain(format string, args ...any)
	Explaining() bool
}
