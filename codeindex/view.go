package codeindex

import (
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// View shows the index as one process saw it at one time. It belongs to one goroutine.
//
// It keeps track of the span of time for which all its answers hold. Whatever was computed from
// them holds for as long, which lets callers cache results across most code events.
type View struct {
	index   *Index
	pid     int64
	process *Process
	time    int64
	holds   Span

	// frames is a direct-mapped cache of the index's answers, which grows while it misses often.
	frames []cachedFrame
	misses int
	names  [256]cachedNames
}

// frameQuery is what a frame is looked up by, packed to make the caches small.
type frameQuery struct {
	raw uint64
	// context holds the process, the address's kind and mode, and the origin.
	context uint64
}

// resolved is a frame, with the span in which it answers its query.
type resolved struct {
	holds Span
	frame *samples.Frame
}

type cachedFrame struct {
	frameQuery
	resolved
}

type cachedNames struct {
	thread threadID
	holds  Span
	names  *samples.Names
}

const minCachedFrames, maxCachedFrames = 1 << 9, 1 << 15

// View returns a new view, to be positioned with [View.At].
func (x *Index) View() *View {
	return &View{index: x, frames: make([]cachedFrame, minCachedFrames)}
}

// AtRow moves the view to a sample's process and time.
func (v *View) AtRow(b *samples.Batch, row int) {
	pid := EveryProcess
	if b.Has[row]&samples.HasPID != 0 {
		pid = b.PID[row]
	}
	v.At(pid, b.Time[row])
}

// At moves the view to a process and time. The pid of a sample that has none is [EveryProcess].
func (v *View) At(pid, time int64) {
	if v.process == nil || pid != v.pid || !v.process.life.Contains(time) {
		v.pid, v.process = pid, v.index.processes.at(pid, time)
	}
	v.time, v.holds = time, Always
}

// Process identifies the address space that the view shows.
func (v *View) Process() *Process { return v.process }

// Holds returns the span of time in which the answers since [View.At] are the same.
func (v *View) Holds() Span { return v.holds }

// HasMappings reports whether the input says what the process had mapped.
func (v *View) HasMappings() bool {
	for layer := range v.process.layers() {
		for _, t := range layer.mappings.tenants {
			if !v.index.log.Mappings[t.index].Kernel {
				return true
			}
		}
	}
	return false
}

// Frame resolves an address to a frame, which has no names yet.
func (v *View) Frame(address samples.Address, origin samples.Origin) *samples.Frame {
	query := frameQuery{address.Raw, uint64(v.process.id)<<32 | uint64(address.Kind)<<16 | uint64(address.Mode)<<8 | uint64(origin)}
	slot := v.slot(query)
	if slot.frameQuery != query || !slot.holds.Contains(v.time) {
		slot = v.refill(query, address, origin)
	}
	v.holds = v.holds.Intersect(slot.holds)
	return slot.frame
}

// AppendChain appends the frames of a sampler's chain. Where only the kind of their code shows the
// first ones to be the kernel's, it is left to us to take the first user address as exact.
func (v *View) AppendChain(frames []*samples.Frame, chain []samples.Address) []*samples.Frame {
	inKernel := false
	for i, address := range chain {
		f := v.Frame(address, samples.Sampled)
		if (i == 0 || inKernel) && address.Mode == samples.User {
			region := RegionOf(f)
			inKernel = region != nil && region.Code != nil && region.Code.Kind == Kernel || inKernel && int64(address.Raw) < 0
			if i > 0 && !inKernel {
				f = v.Frame(samples.Address{Raw: address.Raw, Kind: samples.Exact}, samples.Sampled)
			}
		}
		frames = append(frames, f)
	}
	return frames
}

func (v *View) slot(query frameQuery) *cachedFrame {
	const goldenRatio = 0x9e3779b97f4a7c15
	return &v.frames[(query.raw^query.context<<10)*goldenRatio>>48&uint64(len(v.frames)-1)]
}

func (v *View) refill(query frameQuery, address samples.Address, origin samples.Origin) *cachedFrame {
	if v.misses++; v.misses > len(v.frames) && len(v.frames) < maxCachedFrames {
		v.frames, v.misses = memo.Table[cachedFrame](4*len(v.frames)), 0
	}
	answer := v.index.answers.Load(query)
	if !answer.holds.Contains(v.time) {
		answer = v.resolve(address, origin)
		v.index.answers.Store(query, answer)
	}
	slot := v.slot(query)
	*slot = cachedFrame{query, answer}
	return slot
}

func (v *View) resolve(address samples.Address, origin samples.Origin) resolved {
	frame := samples.Frame{Address: v.unsigned(address), Origin: origin}
	found := v.index.place(v.process, frame.Address.Attribution(), address.Mode, v.time)
	holds := found.holds
	if raw := frame.Address.Raw; address.Kind == samples.Return {
		atRaw := v.index.place(v.process, raw, address.Mode, v.time)
		holds = holds.Intersect(atRaw.holds)
		if atRaw.region != nil && !atRaw.stale && atRaw.region.startsTrampoline(raw) {
			found, frame.Address.Kind = atRaw, samples.Planted
		}
	}
	if found.region != nil {
		frame.Region, frame.Module, frame.Stale = found.region, found.region.module, found.stale
	}
	return resolved{holds, v.index.Table.Frame(frame)}
}

// unsigned takes the authentication code off an arm64 return address. No recording says how many
// bits the kernel leaves to addresses, so it takes the most with which the address lies in code.
func (v *View) unsigned(address samples.Address) samples.Address {
	if v.index.source.Arch != samples.ARM64 || address.Kind != samples.Return || address.Mode != samples.User {
		return address
	}
	for _, bits := range [...]int{52, 48, 47, 42, 39} {
		stripped := samples.Address{Raw: address.Raw & (1<<bits - 1)}
		if v.index.userRegion(v.process, stripped.Attribution(), v.time) != nil {
			return stripped
		}
	}
	return address
}

// Names returns what the view's process and one of its threads were called.
func (v *View) Names(tid int64) *samples.Names {
	id := threadID{v.pid, tid}
	slot := &v.names[uint8(tid)]
	if slot.thread != id || !slot.holds.Contains(v.time) {
		process, processHolds := v.index.threads.at(threadID{v.pid, v.pid}, v.time)
		thread, threadHolds := v.index.threads.at(id, v.time)
		names := samples.Names{Process: process, Thread: thread}
		interned := v.index.names.Intern(names, func() *samples.Names { return &names })
		*slot = cachedNames{id, processHolds.Intersect(threadHolds), interned}
	}
	return slot.names
}
