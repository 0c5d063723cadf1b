package codeindex

import (
	"github.com/stackmend/stackmend/internal/codeindex/pointers"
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
	process *addressSpace
	time    int64
	holds   Span

	recent memo.Recent[recentFrame]
	chain  resolvedChain
	names  [256]cachedNames
}

type recentFrame struct {
	frame *samples.Frame
	holds Span
}

type cachedNames struct {
	thread threadID
	holds  Span
	names  *samples.Names
}

// View returns a new view, to be positioned with [View.At].
func (x *Index) View() *View { return &View{index: x} }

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

// ProcessID tells the address space that the view shows from the others of its index.
func (v *View) ProcessID() uint32 { return v.process.id }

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
	frame, holds := v.frame(address, origin)
	v.holds = v.holds.intersect(holds)
	return frame
}

func (v *View) frame(address samples.Address, origin samples.Origin) (*samples.Frame, Span) {
	if address.Kind == samples.Named {
		return v.index.namedFrame(address.Raw), Always
	}
	context := uint64(v.process.id)<<16 | uint64(origin)<<8 | uint64(address.Kind)<<2 | uint64(address.Mode)
	key := memo.Key(context, address.Raw)
	if recent := v.recent.Get(key); recent != nil && recent.holds.Contains(v.time) {
		return recent.frame, recent.holds
	}
	frame, holds, found := v.index.frames.Get(key, v.time)
	if !found {
		frame, holds = v.resolve(address, origin)
		if frame.Address.Raw != samples.Withheld { // a chain's junk is of every value, and seldom comes back
			v.index.frames.Put(key, frame, holds)
		}
	}
	v.recent.Put(key, recentFrame{frame, holds})
	return frame, holds
}

func (v *View) resolve(address samples.Address, origin samples.Origin) (*samples.Frame, Span) {
	frame := samples.Frame{Address: v.unsigned(address), Origin: origin}
	found := v.index.place(v.process, frame.Address.Attribution(), address.Mode, v.time)
	holds := found.holds
	if raw := frame.Address.Raw; address.Kind == samples.Return {
		atRaw := found
		if v.index.mayBeginAt(raw, found) {
			atRaw = v.index.place(v.process, raw, address.Mode, v.time)
		}
		holds = holds.intersect(atRaw.holds)
		if atRaw.region != nil && !atRaw.stale && atRaw.region.startsTrampoline(raw) {
			found, frame.Address.Kind = atRaw, samples.Planted
		}
	}
	if found.region != nil {
		frame.Region, frame.Module, frame.Stale = found.region.Number, found.region.module, found.stale
	} else if v.mayBeData(address, origin) {
		frame.Address.Raw = min(address.Raw, samples.Withheld)
	}
	return v.index.Table.Frame(frame), holds
}

// mayBeData reports whether a word that lies in no known code must be withheld. Every frame comes
// by here, so no export or message can show such a word, whatever the visitors are.
func (v *View) mayBeData(address samples.Address, origin samples.Origin) bool {
	wasExecuted := address.Kind == samples.Exact && origin == samples.Sampled
	if wasExecuted || address.Mode != samples.User {
		return false
	}
	// An input with no mappings does not say where code is. Text and keys still give themselves away.
	return v.HasMappings() || !pointers.IsCanonical(address.Raw)
}

// unsigned takes the authentication code off an arm64 return address. No recording says how many
// bits the kernel leaves to addresses, so it takes the most with which the address lies in code.
func (v *View) unsigned(address samples.Address) samples.Address {
	if v.index.source.Arch != samples.ARM64 || address.Kind != samples.Return || address.Mode != samples.User {
		return address
	}
	for _, bits := range pointers.ARM64AddressBits {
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
		*slot = cachedNames{id, processHolds.intersect(threadHolds), interned}
	}
	return slot.names
}
