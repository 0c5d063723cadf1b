// Package atomicfile writes outputs that appear whole or not at all.
//
// A [File] is written under a hidden name beside its destination, and renamed by [Commit]. A
// symbolic link is followed and stays a link. What cannot be replaced, such as a device, a FIFO or
// /dev/stdout, is written directly.
//
//	f, err := atomicfile.Create(path, 0o666)
//	...
//	defer f.Abort()
//	...
//	return f.Commit()
package atomicfile
