// Package jit adds to a recording the code that its runtimes announced in side files: jitdumps and
// perf maps. It runs after an input's first pass and before its code is indexed.
//
// [Attach] takes each file through four steps:
//
//   - find it, by flag or from the recording (find.go, trust.go);
//   - read it, and undo the runtime's decoration of names (jitdump.go, damage.go, perfmap.go,
//     runtime.go);
//   - check that it is this run's, and give it to an address space (owner.go, space.go);
//   - date its code on the recording's clock (clock.go, life.go, fill.go, snapshot.go).
//
// A stamp is a time on a jitdump's clock, and a time is on the recording's.
package jit
