package fixups

import (
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
)

// InsertMarker applies the Dart VM's rule. Each VM frame stores an address in its own code beside
// the saved fp. If the one at the sample's fp is not the leaf's, the leaf has no frame, and the
// marker names the caller that the frame-pointer walk skipped. It takes an sp and an fp that differ.
//
// If afterCallSites is set, it leaves alone a gap that call instructions can fill.
func (m *Mender) InsertMarker(frames []*samples.Frame, s *samples.Sample, afterCallSites bool, code *codeindex.View, j Journal) []*samples.Frame {
	leaf := firstUserFrame(frames)
	if leaf < 0 || s.Has&samples.HasMarker == 0 || leaf+1 < len(frames) && isRepair(frames[leaf+1]) {
		return frames
	}
	if afterCallSites && m.callSitesFill(frames, leaf) {
		return frames
	}
	const spAndFP = samples.HasSP | samples.HasFP
	marker := code.Frame(samples.Address{Raw: s.Marker, Kind: samples.Exact}, samples.Marker)
	if j.Explaining() && marker.Region != 0 { // any other word may be the program's data
		j.Explain("the pc marker is %#x", marker.Address.Raw)
	}
	switch leafCode := m.liveVMCode(frames[leaf]); {
	case leafCode == nil:
		j.Decline("marker: the leaf is not live VM code")
	case s.Has&spAndFP != spAndFP:
		j.Decline("marker: the sample lacks sp or fp")
	case s.SP == s.FP:
		j.Decline("marker: sp equals fp, so it is not pushed yet")
	case s.Marker-leafCode.Start < leafCode.Size:
		j.Decline("marker: it lies in the leaf")
	case m.liveVMCode(marker) == nil:
		j.Decline("marker: it is not in live VM code")
	default:
		j.Count("inserted the caller that the marker names")
		frames[leaf] = m.checked(frames[leaf])
		return slices.Insert(frames, leaf+1, marker)
	}
	return frames
}

// callSitesFill reports whether there is a gap behind a frame, and the whole route across it is known.
func (m *Mender) callSitesFill(frames []*samples.Frame, at int) bool {
	isGap := at+1 < len(frames) && isChained(frames[at+1]) && hidesCaller(&m.code.Site(frames[at]).State)
	return isGap && m.routeOfGap(frames, at).doubt == samples.NoDoubt
}

// isRepair reports whether a frame was put in place of a missing caller.
func isRepair(f *samples.Frame) bool {
	return f.Origin != samples.Sampled && f.HasAddress() || f.IsGap(samples.MissingCaller)
}

// liveVMCode returns a frame's code object if it is a VM's, has known bounds and was live.
func (m *Mender) liveVMCode(f *samples.Frame) *codeindex.Code {
	region := m.code.RegionOf(f)
	if region == nil || f.Stale || region.Code == nil || region.Code.Kind != codeindex.VM || region.Code.Size == 0 {
		return nil
	}
	return region.Code
}
