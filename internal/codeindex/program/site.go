package program

import (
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
	// RunsOnce is set for an instruction with no frame record that is in no loop, and waits for nothing.
	RunsOnce bool
}

// ErrNoCode is the [Site.Err] where neither the binary nor a code object's bytes are at hand.
var ErrNoCode = errors.New("the code is not at hand")

var errManyFunctions = errors.New("the code is many functions in one")

// Site returns what is known at a frame of the index's table. Only frames in live user code have
// states.
func (x *Program) Site(f *samples.Frame) *Site { return *x.sites.Get(f, x.siteOf) }

var siteWithoutCode = &Site{Err: ErrNoCode}

func (x *Program) siteOf(f *samples.Frame) *Site {
	if !x.mayHaveCode(f) {
		return siteWithoutCode
	}
	return x.PointOf(f).site()
}

// mayHaveCode is false for a frame that is not in live user code, or in code that was only named.
func (x *Program) mayHaveCode(f *samples.Frame) bool {
	r := x.RegionOf(f)
	if r == nil || f.Stale || f.Address.Mode != samples.User {
		return false
	}
	return r.Mapping != nil || len(r.Code.Bytes)+len(r.Code.EHFrame) > 0 || isManyFunctions(r.Code)
}

func (p Point) site() *Site {
	return *p.Image.linkage.sites.Get(p.Key(), func() *Site {
		site := siteWithoutCode
		_ = mapped.Guard(func() { site = p.readSite().shared() })
		return site
	})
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

func (p Point) readSite() (site Site) {
	image := p.Image
	if isManyFunctions(image.Code) {
		return Site{Err: errManyFunctions}
	}
	site.Function, site.Err = image.function(p.Attribution())
	const longestTrampoline = 16
	if state, ok := framestate.SignalReturn(image.arch, image.bytesAt(p.Raw, longestTrampoline)); ok {
		return Site{State: state, Function: site.Function}
	}
	if f := site.Function; f != nil && IsReplacement(image.Code) {
		// Its prologue, which runs once, makes a record of a copied fp. No analysis would take it for one.
		site.State = framestate.InFrameRecord(image.program.Arch)
	} else if f != nil {
		state, err := f.state(p.Address)
		site.State, site.Err = state, errors.Join(site.Err, err)
	}
	if !site.State.Known() && image.Code != nil && len(image.Code.EHFrame) > 0 {
		site.State = image.program.announcedState(image.Code, p.Address)
	}
	if f := site.Function; f != nil && p.Kind == samples.Exact && site.State.FP != framestate.FPOwn {
		site.RunsOnce = f.runsOnce(p.Address)
	}
	if p.Kind == samples.Return && !site.State.Signal {
		_, found, known := p.decodeCallBefore()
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

// runsOnce is false, too, where to tell would take an analysis that the state did not need.
func (f *Function) runsOnce(at samples.Address) bool {
	at.Raw -= f.bias
	_, isQuick := f.routine.QuickState(at)
	return !isQuick && !f.Analysis().InLoop(at.Raw)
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

// CallBefore returns the call instruction that a frame's address returns from, in the addresses of its
// image. Known is false if the code is not at hand.
func (x *Program) CallBefore(f *samples.Frame) (call framestate.Call, found, known bool) {
	site := x.Site(f)
	if errors.Is(site.Err, ErrNoCode) || errors.Is(site.Err, errManyFunctions) {
		return call, false, false
	}
	p := x.PointOf(f)
	if function := site.Function; function != nil {
		call, found = function.Analysis().CallBefore(p.Raw - function.bias)
		return function.relocate(call), found, true
	}
	_ = mapped.Guard(func() { call, found, known = p.decodeCallBefore() })
	return call, found, known
}

// decodeCallBefore reads backwards from a return address, which needs no analysis of its function.
// On x86-64, other bytes may pass for a call.
func (p Point) decodeCallBefore() (call framestate.Call, found, known bool) {
	size := uint64(8) // the longest call
	if p.Image.hasOwnBytes() {
		size = min(size, p.Raw-p.Image.Code.Start)
	}
	before, arch := p.Image.bytesAt(p.Raw-size, size), p.Image.arch
	if uint64(len(before)) < size || arch != samples.AMD64 && arch != samples.ARM64 {
		return call, false, false
	}
	call, found = framestate.CallBefore(arch, before, p.Raw)
	return call, found, true
}
