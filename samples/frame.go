package samples

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Frame is one physical frame: an address, the code that held it, and perhaps its names.
// The frames of a [Table] never change.
type Frame struct {
	// Address is zero in a frame that stands for no code, such as a placeholder.
	Address Address
	// Module is the mapping that held the address, or nil.
	Module *Module
	// Region is the number that the input's code index has for what held the address, or 0 if nothing
	// ever did.
	Region uint32
	// Lines names the frame: inlined functions first, innermost first, and last the function that
	// they are all inlined into. It is empty while the frame has no name.
	Lines []Line
	// FunctionOffset is, in a frame with no name, where in the module's file its function starts. It
	// is 0 if that is not known.
	FunctionOffset uint64
	// Origin says how the frame was found.
	Origin Origin
	// Stale is set if nothing was live at the address at the sample's time, so that Region is
	// only the nearest in time.
	Stale bool
	// Checked is set if the code or the stack shows that the next frame is this one's caller, and on
	// the outermost frame of a stack that is whole. The links of a VM's own stacks are taken at its
	// word. It is never set on a placeholder or on the frame before one.
	Checked bool
	// Doubt says why a placeholder is there, or why a frame is not checked.
	Doubt Doubt

	id FrameID
}

// FrameID numbers the frames of a table from 0, with gaps, in an order that differs from run to run.
type FrameID uint32

// Line is a position in one function, inlined or not. Unknown parts are zero.
type Line struct {
	// Function is the name to show, and SystemName the linker's or the runtime's.
	Function, SystemName string
	File                 string
	// Line is the position, and StartLine where the function begins.
	Line, StartLine int
	// Tier is the compiler tier of generated code, such as "optimized".
	Tier string
}

// Module is a file, or a stretch of memory, as it was mapped into a process.
type Module struct {
	Path string
	// BuildID is in lower-case hex, or empty.
	BuildID string
	// Start and Size are the mapping's addresses, and Offset is where it starts in the file.
	Start, Size, Offset uint64
	// Main is set on the executable of a process.
	Main bool
}

// Origin says how a frame came into its stack.
type Origin uint8

// The origins of frames.
const (
	Sampled  Origin = iota // in the sampler's chain
	Unwound                // read from the stack bytes or the link register
	Marker                 // named by the pc marker
	CallSite               // named by its caller's call instruction
	Gap                    // a placeholder for frames that are not known
	Label                  // made from one of the sample's labels
	TailCall               // the target of its caller's call, which went on by a tail jump
	Visitor                // made by a visitor of the user's own
)

// String returns the name that exports use.
func (o Origin) String() string {
	return [...]string{"sampled", "unwound", "marker", "call-site", "gap", "label", "tail-call", "visitor"}[o]
}

// The names of the two placeholders, whose origin is [Gap].
const (
	MissingCaller = "[missing caller]"
	Truncated     = "[truncated]"
)

// NewFrame returns a frame that has a name and no address, for a visitor to put into a stack.
func NewFrame(function string) *Frame {
	return &Frame{Address: Address{Kind: Named}, Origin: Visitor, Lines: []Line{{Function: function}}}
}

// Function returns the name of the frame's own function, into which any others were inlined. It is
// that of [Frame.Shown] if the frame has no name.
func (f *Frame) Function() string {
	lines := f.Shown()
	return lines[len(lines)-1].Function
}

// Renamed returns a copy of the frame with another function name. Functions that were inlined into
// it keep theirs.
func (f *Frame) Renamed(function string) *Frame {
	renamed := *f
	renamed.Lines = slices.Clone(f.Shown())
	outermost := &renamed.Lines[len(renamed.Lines)-1]
	// With its linker's name, pprof would show the old name again.
	outermost.Function, outermost.SystemName = function, ""
	return &renamed
}

// Equal reports whether two frames are the same in every field.
func (f *Frame) Equal(other *Frame) bool {
	return f.Address == other.Address && f.Module == other.Module && f.Region == other.Region && f.Origin == other.Origin &&
		f.Stale == other.Stale && f.Checked == other.Checked && f.Doubt == other.Doubt &&
		f.FunctionOffset == other.FunctionOffset && slices.Equal(f.Lines, other.Lines)
}

// ID returns the frame's number in its table.
func (f *Frame) ID() FrameID { return f.id }

// HasAddress reports whether the frame has an address, unlike a placeholder, a label or an
// interpreter's frame.
func (f *Frame) HasAddress() bool {
	return f.Origin != Gap && f.Origin != Label && f.Address.Kind != Named
}

// IsGap reports whether the frame is the placeholder of the given name.
func (f *Frame) IsGap(name string) bool { return f.Origin == Gap && f.Lines[0].Function == name }

// Shown returns Lines or, for a frame with no name, one line: "[libfoo.so+0x29c240]" where the start
// of its function is known, and else "[libfoo.so]".
func (f *Frame) Shown() []Line {
	if len(f.Lines) > 0 {
		return f.Lines
	}
	if f.Module == nil || f.Module.Path == "" {
		return []Line{{Function: "[unknown]"}}
	}
	name := path.Base(strings.TrimSuffix(f.Module.Path, " (deleted)"))
	if bracketed, ok := strings.CutPrefix(f.Module.Path, "["); ok {
		name, _, _ = strings.Cut(bracketed, "]")
	}
	if f.FunctionOffset != 0 {
		name = fmt.Sprintf("%s+%#x", name, f.FunctionOffset)
	}
	return []Line{{Function: "[" + name + "]"}}
}
