// Package result reads finished profiles: pprof, folded stacks, and stackmend's own Arrow and
// Parquet exports.
//
// Their stacks have no raw samples behind them. So every frame goes into the log as it is, chains
// refer to the frames by number, and the source is marked [samples.Source.Finished].
package result
