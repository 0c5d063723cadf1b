// Package dartname gives a Dart function one name, whatever recorded it.
//
// That name is the one in the VM's own stack traces:
//
//	parse                          a top-level function
//	Vec.length, Vec.length=        a method, getter or field, and a setter
//	new Vec, new Vec.unit          constructors and factories
//	Loud.shout, Ext.twice          members of a mixin and of an extension
//	Vec.sum.add                    a local function
//	Vec.sum.<anonymous closure>    a function literal
//	[Stub] Allocate Vec            code that the VM generated, with no source
//
// What the compiler wraps around a function, such as its tear-off or the forwarder for dynamic
// calls, has the function's name. Each recorder spells names its own way: [Symbol] is for AOT
// snapshots and the VM's profiler, [Member] for the VM service, [DevTools] for DevTools, and [JIT]
// for jitdumps and perf maps. [Native] is for the C++ functions of the VM itself.
package dartname
