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
	// FollowsNoCall is set for a return address if the bytes before it cannot be a call instruction.
	FollowsNoCall bool
}

// ErrNoCode is the [Site.Err] where neither the binary nor a code object's bytes are at hand.
var ErrNoCode = errors.New("the code is not at hand")

var errManyFunctions = errors.New("the code is many functions in one")

// Site returns what is known at a frame of the index's table. Only frames in live user code have
// states.
func (x *Program) Site(f *samples.Frame) *Site { return *x.sites.Get(f, x.siteOf) }

var siteWithoutCode = &Site{Err: ErrNoCode}

func (x *Program) siteOf(f *samples.Frame) *Site {
	r, site := x.RegionOf(f), siteWithoutCode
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
	if isManyFunctions(r) {
		return Site{Err: errManyFunctions}
	}
	site.Function, site.Err = x.function(r, at.Attribution())
	if state, ok := x.signalReturn(r, at.Raw); ok {
		return Site{State: state, Function: site.Function}
	}
	if f := site.Function; f != nil && IsReplacement(r) {
		// Its prologue, which runs once, makes a record of a copied fp. No analysis would take it for one.
		site.State = framestate.InFrameRecord(x.Arch)
	} else if f != nil {
		state, err := f.state(at)
		site.State, site.Err = state, errors.Join(site.Err, err)
	}
	if !site.State.Known() && r.Code != nil && len(r.Code.EHFrame) > 0 {
		site.State = x.announcedState(r.Code, at)
	}
	if at.Kind == samples.Return && !site.State.Signal {
		_, found, known := x.decodeCallBefore(r, at.Raw)
		site.FollowsNoCall = known && !found
	}
	return site
}

func (f *Function) state(at samples.Address) (framestate.State, error) {
	at.Raw -= f.bias
	switch {
	case at.Kind != samples.Planted:
		return f.routine.State(at)
	case f.routine.FDE != nil:
		// A trampoline is not entered by a call, so only call frame information can tell.
		return f.routine.FDE.State(at)
	}
	return framestate.State{}, nil
}

// announcedState reads the unwinding record that a runtime wrote for its code. That is not known if
// the record is damaged or describes other addresses.
func (x *Program) announcedState(code *codeindex.Code, at samples.Address) framestate.State {
	section := framestate.Section{Address: code.Start + code.EHFrameOffset, Data: code.EHFrame}
	fde, err := framestate.NewTable(x.Arch, framestate.Sections{EHFrame: section}).Find(at.Attribution())
	if err != nil || x.Arch != samples.AMD64 && x.Arch != samples.ARM64 {
		return framestate.State{}
	}
	state, _ := fde.State(at)
	return state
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
	site, r, address := x.Site(f), x.RegionOf(f), f.Address.Raw
	if errors.Is(site.Err, ErrNoCode) || errors.Is(site.Err, errManyFunctions) {
		return call, false, false
	}
	_ = mapped.Guard(func() {
		if function := site.Function; function != nil {
			call, found = function.routine.Analysis().CallBefore(address - function.bias)
			call, known = function.relocate(call), true
		} else {
			call, found, known = x.decodeCallBefore(r, address)
		}
	})
	return call, found, known
}

// decodeCallBefore reads backwards from a return address, which needs no analysis of its function.
// On x86-64, other bytes may pass for a call.
func (x *Program) decodeCallBefore(r *codeindex.Region, address uint64) (call framestate.Call, found, known bool) {
	size := uint64(8) // the longest call
	if hasOwnBytes(r) {
		size = min(size, address-r.Code.Start)
	}
	before, arch := bytesAt(r, address-size, size), x.archOf(r)
	if uint64(len(before)) < size || arch != samples.AMD64 && arch != samples.ARM64 {
		return call, false, false
	}
	call, found = framestate.CallBefore(arch, before, address)
	return call, found, true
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
