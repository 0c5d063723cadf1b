// Package dartprofile reads the Dart VM's own CPU profiles: the VM service's answer to
// getCpuSamples, and the export of DevTools' CPU profiler.
//
// Their stacks are lists of functions, with no pcs. Each function gets a made-up code object, and
// each frame an address in it of a kind that no visitor adjusts or repairs, so that nothing after
// ingest needs to know. The VM tag and the user tag become the labels vm_tag and user_tag.
package dartprofile
