package codeindex

import "github.com/stackmend/stackmend/samples"

// namedFrame returns one of the frames that the input gives itself. If that is only an address in a
// module, as in a pprof profile that was never symbolized, it gets a region that can name it.
func (x *Index) namedFrame(number uint64) *samples.Frame {
	if known := x.named[number].Load(); known != nil {
		return known
	}
	frame := x.log.Frames[number]
	if m := frame.Module; m != nil && len(frame.Lines) == 0 && frame.HasAddress() && frame.Address.Mode == samples.User {
		frame.Region = x.moduleRegions.Intern(m, func() *Region {
			mapping := &Mapping{Path: m.Path, BuildID: m.BuildID, Start: m.Start, Size: m.Size, Offset: m.Offset, PID: EveryProcess, Life: Always}
			return x.numbered(&Region{Mapping: mapping, index: x, module: m})
		}).Number
	}
	interned := x.Table.Frame(frame)
	x.named[number].Store(interned)
	return interned
}
