// Package fixups holds the repair rules, as pure functions on one stack.
//
// A rule takes frames, innermost first, may change them in place, and returns the result. It asks
// the code index what it needs, so it works with or without names, and tells a [Journal] what it
// did or why it declined. No rule changes a stack that it has already mended.
//
// In the order of the default chain, the rules are [Mender.Unwind], [InsertMarker],
// [Mender.MendGaps] with [CallSites], and [Mender.TruncateAtRoot]; docs/chain.md states them.
//
// A frame record is the caller's fp and the return address, side by side on the stack. A gap opens
// in a frame-pointer chain behind each function that has none. The function whose record the walk
// used in its place is the gap's owner.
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
