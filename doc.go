// Package stackmend mends the stacks of CPU samples and exports them.
//
// It joins the stages for a Go program: inputs come from [Files] or from [Memory], a
// [config.Config] holds the chain of visitors, and [Convert] writes the configured outputs, or
// [Process] feeds writers of the program's own. Both return a [Report] of what was done.
package stackmend
