package samples

// Doubt says why a placeholder stands in a stack, or why a frame is not [Frame.Checked].
// Placeholders that differ only in their doubt are one function.
type Doubt uint8

// The causes of doubt. Each has its own remedy, or none.
const (
	// NoDoubt is for a frame that is checked, or that no rule has looked at.
	NoDoubt Doubt = iota
	// NoBinary: the file that held the code was not found, or is not the recorded one.
	NoBinary
	// NoCodeBytes: a runtime generated the code, and the recording does not hold its bytes.
	NoCodeBytes
	// UnreadableCode: the code is at hand, but neither unwind data nor the instructions show its
	// frame, or it is for a processor that is not understood.
	UnreadableCode
	// NoFramePointer: the chain broke in code that was built without frame pointers.
	NoFramePointer
	// SeveralCallers: a function with no frame record hid its caller, and more than one fits.
	SeveralCallers
	// HiddenCaller: a function with no frame record hid its caller, and none is known to fit.
	HiddenCaller
	// OtherCallee: the next frame's call cannot have led to this frame, as during a longjmp.
	OtherCallee
	// OddAddress: the chain held a word that is no return address, as a trampoline may leave there.
	OddAddress
	// Interrupted: a signal interrupted the caller, which a frame-pointer walk then skips.
	Interrupted
	// DepthLimit: the sampler stopped at its greatest depth.
	DepthLimit
	// EndOfStackCopy: the stack is deeper than the copy that was taken of it.
	EndOfStackCopy
	// NoCallers: the sample was recorded without callers.
	NoCallers
	// NoThreadStart: the chain just stops, in code that is not known to start a thread.
	NoThreadStart
)
