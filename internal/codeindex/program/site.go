package program

import (
	"cmp"
	"errors"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/codeindex/framestate"
	"github.com/stackmend/stackmend/internal/mapped"
	"github.com/stackmend/stackmend/samples"
)

// Site is what the machine code says of one frame's address.
type Site struct {
	// State is zero if nothing is known.
	State framestate.State
	// Function holds the address. It is nil if its code or its bounds are not at hand.
	Function *Function
	// Err says why State is unknown, or that the unwind data was damaged. It is nil for an
	// instruction that analysis could not follow.
	Err error
}

// ErrNoCode is the [Site.Err] where neither the binary nor a code object's bytes are at hand.
var ErrNoCode = errors.New("the code is not at hand")

// Site returns what is known at a frame of the index's table. Only frames in live user code have
// states.
func (x *Program) Site(f *samples.Frame) *Site { return *x.sites.Get(f, x.siteOf) }

var siteWithoutCode = &Site{Err: ErrNoCode}

func (x *Program) siteOf(f *samples.Frame) *Site {
	r, site := codeindex.RegionOf(f), siteWithoutCode
	switch {
	case r == nil || f.Stale || f.Address.Mode != samples.User:
	case len(f.Lines) > 0 || f.Checked || f.Doubt != samples.NoDoubt:
		plain := *f
		plain.Lines, plain.Checked, plain.Doubt = nil, false, samples.NoDoubt
		site = x.Site(x.Table.Frame(plain))
	default:
		_ = mapped.Guard(func() { site = x.site(r, f.Address).shared() })
	}
	return site
}

// shared returns a copy of the site, or an equal one that is at hand.
func (s Site) shared() *Site {
	if s == *siteWithoutCode {
		return siteWithoutCode
	}
	if s.Function == nil || s.Err != nil || s.State.FP != framestate.FPOwn {
		return new(s)
	}
	body := s.Function.bodySite.Load()
	if body == nil || *body != s {
		body = new(s)
		s.Function.bodySite.Store(body)
	}
	return body
}

func (x *Program) site(r *codeindex.Region, at samples.Address) (site Site) {
	site.Function, site.Err = x.function(r, at.Attribution())
	if state, ok := x.signalReturn(r, at.Raw); ok {
		return Site{State: state, Function: site.Function}
	}
	if f := site.Function; f != nil {
		if at.Raw -= f.bias; at.Kind == samples.Planted {
			// The trampoline is not entered by a call, so only call frame information can tell.
			if f.routine.FDE != nil {
				site.State, site.Err = f.routine.FDE.State(at)
			}
			return site
		}
		state, err := f.routine.State(at)
		site.State, site.Err = state, errors.Join(site.Err, err)
	}
	return site
}

// signalReturn returns the state at an address if a signal trampoline starts there.
func (x *Program) signalReturn(r *codeindex.Region, address uint64) (state framestate.State, ok bool) {
	const longest = 16
	_ = mapped.Guard(func() { state, ok = framestate.SignalReturn(x.archOf(r), bytesAt(r, address, longest)) })
	return state, ok
}

// CallBefore returns the call instruction that a frame's address returns from. Known is false if
// the code is not at hand.
func (x *Program) CallBefore(f *samples.Frame) (call framestate.Call, found, known bool) {
	const longestCall = 8
	site, r, address := x.Site(f), codeindex.RegionOf(f), f.Address.Raw
	if errors.Is(site.Err, ErrNoCode) {
		return call, false, false
	}
	_ = mapped.Guard(func() {
		if function := site.Function; function != nil {
			call, found = function.routine.Analysis().CallBefore(address - function.bias)
			call, known = function.relocate(call), true
		} else if before := bytesAt(r, address-longestCall, longestCall); len(before) == longestCall {
			call, found = framestate.CallBefore(x.archOf(r), before, address)
			known = true
		}
	})
	return call, found, known
}

func hasOwnBytes(r *codeindex.Region) bool { return r.Code != nil && len(r.Code.Bytes) > 0 }

func (x *Program) archOf(r *codeindex.Region) samples.Arch {
	if !hasOwnBytes(r) {
		if file, err := r.File(); err == nil {
			return file.Arch()
		}
	}
	return x.Arch
}

// bytesAt returns up to size bytes of code from an address on.
func bytesAt(r *codeindex.Region, address, size uint64) []byte {
	if hasOwnBytes(r) {
		code := r.Code.Bytes[min(address-r.Code.Start, uint64(len(r.Code.Bytes))):]
		return code[:min(size, uint64(len(code)))]
	}
	if file, at, ok := r.Locate(address); ok {
		return file.Bytes(at, size)
	}
	return nil
}

// SymbolName returns the linker's or the runtime's name for the function at an address, or "".
func SymbolName(r *codeindex.Region, address uint64) string {
	if r.Code != nil {
		return cmp.Or(r.Code.SystemName, r.Code.Name)
	}
	if file, at, ok := r.Locate(address); ok {
		symbol, _ := file.Function(at)
		return symbol.Name
	}
	return ""
}
