package report

import (
	"math"
	"slices"

	"github.com/stackmend/stackmend/internal/ingest/wall"
	"github.com/stackmend/stackmend/samples"
)

// activity sums, over the CPU recordings, the time that their samples stand for and the time that
// they lasted. It tells a program that mostly waits.
type activity struct{ ran, elapsed int64 }

func (a *activity) add(in Input) {
	source, log := &in.Recording.Source, &in.Recording.Log
	clock := slices.IndexFunc(source.Events, func(e samples.Event) bool { return e.Name == "cpu-clock" || e.Name == "task-clock" })
	if clock < 0 || !source.KernelWalked || source.Clock == samples.FileOrder || source.Events[0] == wall.Event {
		return
	}
	first, last := in.Census.first, max(in.Census.last, log.Host.LastTime)
	for _, name := range log.Names {
		if name.Time > 0 { // the others were there before
			first = min(first, name.Time)
		}
	}
	if source.WallOffset != nil && log.Host.RecordedAt != 0 && log.Host.LastTime == 0 {
		last = max(last, log.Host.RecordedAt-*source.WallOffset)
	}
	if first != math.MaxInt64 && first < last {
		a.ran += in.Census.in[clock].Weight + source.LostSamples*source.Events[clock].Period
		a.elapsed += last - first
	}
}
