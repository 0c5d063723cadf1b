package fixups

import (
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
)

var threadRoots = []string{"_start", "start_thread", "_thread_start", "thread_start", "_ZL19thread_native_entryP6Thread"}

// IsRoot reports whether a frame lies in a function where threads begin, or in one of the given
// names.
func IsRoot(f *samples.Frame, names []string) bool {
	region := codeindex.RegionOf(f)
	if region == nil || f.Stale || len(names) == 0 && f.Address.Mode != samples.User {
		return false
	}
	for _, l := range region.Lines(f.Address, false) {
		if slices.Contains(names, l.Function) || slices.Contains(names, l.SystemName) {
			return true
		}
		native := region.Code == nil || region.Code.Kind == codeindex.Native
		return native && (slices.Contains(threadRoots, l.Function) || slices.Contains(threadRoots, l.SystemName))
	}
	return false
}

// TruncateAtRoot keeps the innermost root frame and drops all beyond it. With no root, it drops
// the outermost run of callers that lie in no code, if the process's mappings are known.
func TruncateAtRoot(frames []*samples.Frame, isRoot func(*samples.Frame) bool, code *codeindex.View, j Journal) []*samples.Frame {
	if root := slices.IndexFunc(frames, isRoot); root >= 0 {
		if root+1 < len(frames) {
			j.Count("cut frames beyond the root")
		}
		return frames[:root+1]
	}
	end := len(frames)
	for end > 1 && frames[end-1].HasAddress() && frames[end-1].Region == nil {
		end--
	}
	if end < len(frames) && code.HasMappings() {
		j.Count("cut callers that lie in no code")
		return frames[:end]
	}
	j.Decline("no root on the stack")
	return frames
}
