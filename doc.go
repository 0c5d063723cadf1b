// Package stackmend mends the stacks of CPU samples and exports them.
//
// A run has three parts:
//
//   - Inputs. [Files] gives recordings on disk, and a VM fills a [Memory] with its code and samples.
//   - A chain of visitors, in a [config.Config]. [config.Default] is the chain that repairs and names;
//     [config.Parse] reads a chain file, which may list visitors of your own. Package visitors says
//     how to write one.
//   - Results. [Convert] writes the files that the configuration names. [Process] feeds writers from
//     package export, which can also give a pprof profile or Arrow records in memory.
//
// Both return a [Report] of what was done, and stop soon after their context is cancelled. To have
// the whole command line with visitors of your own, call cli.Main.
package stackmend
