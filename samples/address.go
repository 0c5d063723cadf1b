package samples

// Address is a code address as the sampler saw it, with what is needed to look it up.
// It has no padding, so that a chain can be hashed as plain bytes.
type Address struct {
	Raw  uint64
	Kind Kind
	Mode Mode
}

// Withheld stands in for a word of the program's that should have been an address, but points
// neither at code nor into the stack. Such a word is data, and may be a secret.
const Withheld = 1

// Kind says how an address relates to the instruction that it stands for.
type Kind uint32

// The kinds of address.
const (
	// Return is a return address, read from a stack slot or the link register. It points after
	// its call.
	Return Kind = iota
	// Exact is an instruction that was interrupted, or any other address inside a function.
	Exact
	// InCall lies inside a call instruction. It comes from a sampler that does not rely on frame
	// pointers or adjusts its addresses, so there is nothing to subtract and no caller to repair.
	InCall
	// Planted is a return address that equals the first byte of a trampoline. No call pushed it,
	// so it names the trampoline. Only frames have this kind, as it takes the code to tell.
	Planted
	// Named is no address at all. In a chain, Raw indexes the frames that the input gives by name,
	// such as an interpreter's.
	Named
)

// Mode is the address space that an address belongs to.
type Mode uint32

// The address spaces.
const (
	User Mode = iota
	Kernel
	// Guest is a virtual machine or a hypervisor, of whose code nothing is known.
	Guest
)

// Attribution returns the address for range look-ups: mapping, symbol, line, unwind row. When a
// call is its function's last instruction, the return address itself lies in the next function.
func (a Address) Attribution() uint64 {
	if a.Kind == Return && a.Raw != 0 {
		return a.Raw - 1
	}
	return a.Raw
}
