// Package diff tells which functions take more or less time in one release than in another, and
// whether that is more than noise. Each side is one or more runs. There are three steps.
//
// First, speed.go finds how fast the machine was in each run, from the functions that have changed
// alike. If the new runs take 110 ms where the old took 100, and parse 14.3 ms where it took 10,
// then all but parse took 6% longer. That is put down to the machine, and leaves parse 35% slower.
//
// Then estimate.go gives each function's change an interval, and compare.go decides which changes
// count, given how many functions were tested.
//
// A slow function also slows its callers, and the callees that it calls more often. So last,
// blame.go looks for the few functions that account for all the others.
package diff
