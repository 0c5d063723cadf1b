package ingest

// Sample is a sample as a VM takes it, for stackmend.Memory and buffer.Writer. It has the fields of a
// sample buffer's "sample" record, and a field that is zero is absent. It needs a PC or Frames.
type Sample struct {
	// Time is in nanoseconds, on the clock that the lives of code are on.
	Time int64
	// PC is the instruction that was interrupted.
	PC uint64
	// Callers are return addresses, innermost first, exactly as they are on the stack.
	Callers []uint64
	// Frames take the place of PC and Callers where some frames have no address. They are innermost first.
	Frames []Frame
	// CallersTruncated says that the walk stopped short of the outermost frame.
	CallersTruncated bool
	// PCIsReturnAddress says that the sample was taken in a call, such as one to the allocator.
	PCIsReturnAddress bool

	// Weight is by default the event's period.
	Weight int64
	// Event indexes the events of the source.
	Event    int
	PID, TID int64
	Labels   map[string]string

	// SP, FP and LR are the stack pointer, frame pointer and link register.
	SP, FP, LR uint64
	// PCMarker is the address that the VM stores in each frame beside the saved frame pointer. It
	// names the caller of a leaf that has no frame. It is used only if SP and FP are both set and differ.
	PCMarker uint64
	// Stack is a copy of the stack from SP up. Repairs read it if the source has an Arch.
	Stack []byte
}

// Frame is one of a sample's frames: either an interpreter's, with a Name, or compiled code's, with
// nothing but an Address.
type Frame struct {
	Name, File string
	Line       int
	// Address is the pc in a sample's first frame, and a return address in any other.
	Address uint64
}
