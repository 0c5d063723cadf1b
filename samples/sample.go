package samples

import "math/bits"

// Sample is one row of a [Batch], as a sampler took it.
type Sample struct {
	Time   int64
	Weight int64
	// Count is how many samples a row of a result sums. It is 0 in a sample that is just one.
	Count int64
	// Event indexes [Source.Events].
	Event int
	// Chain is the pc and then the callers that the sampler found. It is never empty. Where a
	// sample was taken in the kernel, its first user address is the saved user pc, if known.
	Chain []Address
	// ChainIsCut marks a chain that is known to stop short: the sampler hit its depth limit, or
	// did not look for callers at all.
	ChainIsCut bool
	// Has says which of the fields below were sampled. The others are zero.
	Has           Field
	PID, TID, CPU int64
	// SP, FP, LR, Registers and StackBytes go with the chain's first user address.
	SP, FP, LR uint64
	// Marker is the pc marker: the address that the VM stored beside the saved fp.
	Marker    uint64
	Registers Registers
	// StackBytes is a copy of the stack from SP up. It may hold secrets: never print it.
	StackBytes []byte
	Labels     Labels
}

// Field is a set of facts about a sample.
type Field uint16

// The facts in [Sample.Has].
const (
	HasPID Field = 1 << iota
	HasTID
	HasCPU
	HasSP
	HasFP
	HasLR
	HasMarker
)

// Registers are the general registers other than pc, sp, fp and lr, by DWARF number.
type Registers struct {
	// Mask has bit n set if register n was sampled.
	Mask uint64
	// Values has one value for each set bit, lowest first.
	Values []uint64
}

// Get returns register n.
func (r Registers) Get(n int) (value uint64, ok bool) {
	if n < 0 || r.Mask>>n&1 == 0 {
		return 0, false
	}
	return r.Values[bits.OnesCount64(r.Mask&(1<<n-1))], true
}
