package codeindex

import (
	"slices"

	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// resolvedChain is the chain that a view resolved last. The next one mostly shares its outer part.
type resolvedChain struct {
	process   *addressSpace
	addresses []samples.Address
	frames    []*samples.Frame
	// holds[n] is the span in which the n outermost frames stay the same.
	holds []Span
}

// resolveChain returns a frame for each address of a sampler's chain, valid until the next call. It
// looks up only the inner ones, in which the chain differs from the one before.
func (v *View) resolveChain(addresses []samples.Address) []*samples.Frame {
	last, kept := &v.chain, 0
	if last.process == v.process {
		kept = memo.SharedTail(addresses, last.addresses)
	} else {
		last.process, last.holds = v.process, append(last.holds[:0], Always)
	}
	for !last.holds[kept].Contains(v.time) {
		kept--
	}
	fresh := len(addresses) - kept
	frames := slices.Grow(last.frames, fresh)[:len(addresses)]
	copy(frames[fresh:], last.frames[len(last.frames)-kept:])
	holds := last.holds[:kept+1]
	for i := fresh - 1; i >= 0; i-- {
		frame, span := v.frame(addresses[i], samples.Sampled)
		frames[i], holds = frame, append(holds, span.intersect(holds[len(holds)-1]))
	}
	last.addresses, last.frames, last.holds = append(last.addresses[:0], addresses...), frames, holds
	v.holds = v.holds.intersect(holds[len(addresses)])
	return frames
}

// AppendChain appends the frames of a sampler's chain. Where only the kind of their code shows the
// first ones to be the kernel's, it is left to us to take the first user address as exact.
func (v *View) AppendChain(dst []*samples.Frame, addresses []samples.Address) []*samples.Frame {
	frames := v.resolveChain(addresses)
	dst = append(dst, frames...)
	for i, address := range addresses {
		region := v.index.RegionOf(frames[i])
		isKernel := region != nil && region.Code != nil && region.Code.Kind == Kernel || i > 0 && int64(address.Raw) < 0
		switch {
		case address.Kind == samples.Named, address.Mode != samples.User && i == 0:
			return dst
		case address.Mode != samples.User || isKernel:
			continue
		case i > 0:
			dst[len(dst)-len(frames)+i] = v.Frame(samples.Address{Raw: address.Raw, Kind: samples.Exact}, samples.Sampled)
		}
		break
	}
	return dst
}
