// Package calltree keeps every sample of a run, with its time, for the outputs that have a time
// line: the page and the Firefox Profiler's format.
//
// Stacks are paths in one tree, so a sample needs a single number for its stack, and the frames
// that stacks share near their roots are held once. Here an inlined function is a frame of its own.
// Times are nanoseconds after the first sample of their input, as for --from and --to.
package calltree
