package perfdata

import (
	"slices"

	"github.com/stackmend/stackmend/internal/cursor"
	"github.com/stackmend/stackmend/samples"
)

// The highest values in a call chain are markers that say whose addresses follow.
const (
	contextKernel       = 1<<64 - 128
	contextUser         = 1<<64 - 512
	contextUserDeferred = 1<<64 - 640
	firstContext        = 1<<64 - 4095
)

const (
	// defaultMaxChain is the default of kernel.perf_event_max_stack.
	defaultMaxChain = 127
	// defaultMaxBranches is the depth of the smallest LBR that can hold a call stack.
	defaultMaxBranches = 16
)

// plainWalk returns the kernel's chain and its depth, if nothing but its markers has to be read from
// it and nothing added. The depth is 0 for any other.
func (d *decoder) plainWalk(mode samples.Mode) (walk samples.Walk, depth int) {
	words := d.raw.callchain
	if d.raw.attr.has(sampleBranchStack) || d.simpleperf || d.order.Big || d.mayRepeatMarker() || len(words) < 16 {
		return walk, 0
	}
	if mode == samples.Kernel && d.order.U64(words) == contextKernel {
		end := 8
		for end < len(words) && d.order.U64(words[end:]) < firstContext {
			end += 8
		}
		walk.Kernel, words = words[8:end], words[end:]
	}
	if len(words) < 16 || d.order.U64(words) != contextUser || (mode == samples.User) != (len(walk.Kernel) == 0) {
		return walk, 0
	}
	walk.PC, walk.Callers = d.order.U64(words[8:]), words[16:]
	return walk, (len(walk.Kernel) + len(words) - 8) / 8
}

// mayRepeatMarker reports whether the processor may be a PowerPC, whose kernel repeats the user
// context's marker at a signal frame. It is none of those whose registers we know.
func (d *decoder) mayRepeatMarker() bool { return d.registers == nil }

// readChain builds the sample's chain, in the memory of an empty one, from the kernel's chain, the
// registers and the branch stack. It reports whether the chain is known to stop short.
func (d *decoder) readChain(chain []samples.Address, mode samples.Mode) (_ []samples.Address, isCut bool) {
	raw, a := &d.raw, d.raw.attr
	if a.isOffCPU && chainDepth(d.order, raw.callchain) > 0 { // it has the user's frames and no others
		return d.appendCallchain(chain, raw.callchain, samples.User, false)
	}
	pc, hasPC := d.userPC()
	chain, isCut = d.appendCallchain(chain, raw.callchain, mode, false)
	// With --user-callchains, a sample in the kernel has a chain that begins in user space.
	if len(chain) == 0 || mode != samples.User && chain[0].Mode == samples.User && a.has(sampleIP) {
		leaf := samples.Address{Raw: raw.ip, Kind: samples.Exact, Mode: mode}
		if mode == samples.User && hasPC {
			leaf.Raw = pc // the registers go with this pc, from which a precise ip may differ
		}
		chain = slices.Insert(chain, 0, leaf)
	}
	if hasPC && chain[len(chain)-1].Mode == samples.Kernel && !isCut {
		chain = append(chain, samples.Address{Raw: pc, Kind: samples.Exact})
	}

	hasStack := raw.abi != abiNone && len(d.sample.StackBytes) > 0
	switch {
	case len(raw.branches) > 0 && a.hasBranchCallStack():
		return d.replaceUserCallers(chain, raw.branches)
	case !a.has(sampleCallchain):
		return chain, !hasStack
	case a.flags&flagExcludeCallchainUser != 0 && !hasStack:
		return chain, isCut || d.lacksUserCallers(chain)
	}
	return chain, isCut
}

// appendCallchain appends the addresses of a kernel's chain, of which the first in each context
// is exact. It reports whether they are known to stop short.
//
// The user context comes last. Once inUserContext, a word that looks like another context's marker
// is the program's data, which the walk has taken for a return address.
func (d *decoder) appendCallchain(chain []samples.Address, words []byte, mode samples.Mode, inUserContext bool) (_ []samples.Address, isCut bool) {
	callers := samples.Return
	if d.simpleperf {
		callers = samples.InCall
	}
	start, order := len(chain), d.order
	chain = slices.Grow(chain, len(words)/8)[:start+len(words)/8]
	end, kind := start, samples.Exact
	for ; len(words) >= 8; words = words[8:] {
		switch word := order.U64(words); {
		case word == contextUser && inUserContext && d.mayRepeatMarker():
		case word < firstContext || inUserContext:
			chain[end] = samples.Address{Raw: word, Kind: kind, Mode: mode}
			end, kind = end+1, callers
		case word == contextUserDeferred:
			return d.appendDeferred(chain[:end], words[8:])
		default:
			kind, mode, inUserContext = samples.Exact, modeOfContext(word), word == contextUser
		}
	}
	if d.simpleperf && !d.raw.attr.has(sampleStackUser) {
		d.restoreReturnAddresses(chain[start:end])
	}
	return chain[:end], end > start && end-start == d.raw.attr.maxStack
}

// appendDeferred appends the user chain that the cookie in words stands for.
func (d *decoder) appendDeferred(chain []samples.Address, words []byte) (_ []samples.Address, isCut bool) {
	c := d.order.Cursor(words)
	if user, ok := d.deferred[deferredKey{d.raw.tid, c.U64()}]; ok {
		return d.appendCallchain(chain, user, samples.User, true)
	}
	return chain, true
}

func modeOfContext(marker uint64) samples.Mode {
	switch marker {
	case contextKernel:
		return samples.Kernel
	case contextUser:
		return samples.User
	}
	return samples.Guest
}

// chainDepth counts the addresses of a kernel's chain.
func chainDepth(order cursor.Order, words []byte) (depth int) {
	for ; len(words) >= 8; words = words[8:] {
		if order.U64(words) < firstContext {
			depth++
		}
	}
	return depth
}

// firstUser returns the index of the chain's first user address, or its length.
func firstUser(chain []samples.Address) int {
	for i, address := range chain {
		if address.Mode == samples.User {
			return i
		}
	}
	return len(chain)
}

// lacksUserCallers reports whether the thread may have user callers, but the chain has none.
func (d *decoder) lacksUserCallers(chain []samples.Address) bool {
	user := len(chain) - firstUser(chain)
	isKernelThread := user == 0 && d.raw.attr.has(sampleRegsUser) && d.raw.abi == abiNone
	return user <= 1 && !isKernelThread
}

// replaceUserCallers takes the user callers from an LBR call stack, whose entries run from a call
// instruction to the function that it called. It reports whether the LBR was full.
func (d *decoder) replaceUserCallers(chain []samples.Address, branches []byte) (_ []samples.Address, isCut bool) {
	if user := firstUser(chain); user < len(chain) {
		chain = chain[:user+1]
	} else {
		chain = append(chain, samples.Address{Raw: d.order.U64(branches[8:]), Kind: samples.Exact})
	}
	for entry := branches; len(entry) > 0; entry = entry[branchSize:] {
		chain = append(chain, samples.Address{Raw: d.order.U64(entry), Kind: samples.InCall})
	}
	return chain, len(branches)/branchSize >= d.maxBranches
}
