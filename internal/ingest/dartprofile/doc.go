// Package dartprofile reads the Dart VM's own profiles: its Perfetto traces, the VM service's answers
// with CPU samples or allocation traces, and the exports of DevTools.
//
// All of them come down to a call tree, and samples that point into it. Under the JIT and in the
// service's JSON the frames are functions, which are handed over by name. A trace of AOT code has
// real pcs, which the code index names and the repairs work on.
//
// The VM tag, the user tag and the isolate become the labels vm_tag, user_tag and isolate.
package dartprofile
