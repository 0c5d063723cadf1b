package jit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

// HotSpot's perf map is a snapshot: it lists the methods of one moment, mostly the last. One that was
// evicted before is missing, and its samples would take the name of a method that did not exist yet.
// The samples themselves can show that an address has changed hands:
//
//   - Some lie just outside the listed method, where the map has nothing. So other code reached that far.
//   - After a pause, they lie between the same addresses but on other instructions.
//
// Up to that time, the method's name is ambiguous.
const (
	// reach is how far an evicted method may extend from a sample in it.
	reach = 16 << 10
	// pause is less than it takes to evict one method and compile another into its place.
	pause = int64(20 * time.Millisecond)
	// enoughHits tell one series of instructions from another.
	enoughHits = 20
)

// listed is a run of overlapping entries of a snapshot, mostly one method.
type listed struct {
	entries    []*codeindex.Code
	start, end uint64
	hits       []hit
	// lastNearby is the time of the last sample in unlisted code beside it.
	lastNearby int64
}

// snapshot is the code of one process, sorted by address.
type snapshot struct {
	listed     []listed
	lastSample int64
}

// doubtSnapshots marks the names that HotSpot's maps give too early. The maps may have been in the
// input, since a recorder copies them as they are.
func doubtSnapshots(ctx context.Context, rec *ingest.Recording) error {
	snapshots := snapshotsIn(&rec.Log)
	if len(snapshots) == 0 || rec.Source.Clock == samples.FileOrder {
		return nil
	}
	err := eachHit(ctx, rec, func(pid int64) bool { return snapshots[pid] != nil }, func(pid int64, h hit) { snapshots[pid].add(h) })
	if err != nil {
		return err
	}
	var doubts []codeindex.Code
	for _, s := range snapshots {
		for _, l := range s.listed {
			method := l.entries[0]
			until := l.changedHandsBy(s.lastSample)
			if len(l.entries) == 1 && method.Tier == compiledTier && until > method.Life.From {
				doubts = append(doubts, codeindex.Code{
					Name: ambiguous + " " + method.Name + " | ...", Start: method.Start, Size: method.Size, PID: method.PID,
					Life: codeindex.Span{From: method.Life.From, Until: until},
				})
				method.Life.From = until
			}
		}
	}
	if len(doubts) > 0 {
		slices.SortFunc(doubts, func(a, b codeindex.Code) int { return cmp.Or(cmp.Compare(a.PID, b.PID), cmp.Compare(a.Start, b.Start)) })
		rec.Log.Code = append(rec.Log.Code, doubts...)
		rec.Warnings = append(rec.Warnings, fmt.Sprintf("HotSpot ran code that its perf map does not list, so some names are %s early in the run (%d in all); "+
			"with -XX:-MethodFlushing -XX:-ClassUnloading, a map from the end of the run lists all code", ambiguous, len(doubts)))
	}
	return nil
}

// snapshotsIn finds the processes of HotSpot whose methods have no times of their own.
func snapshotsIn(log *codeindex.Log) map[int64]*snapshot {
	codeOf := map[int64][]*codeindex.Code{}
	for i := range log.Code {
		if log.Code[i].Name == hotSpotsFirstStub {
			codeOf[log.Code[i].PID] = nil
		}
	}
	if len(codeOf) == 0 {
		return nil
	}
	for i := range log.Code {
		if code, ok := codeOf[log.Code[i].PID]; ok {
			codeOf[log.Code[i].PID] = append(code, &log.Code[i])
		}
	}
	snapshots := map[int64]*snapshot{}
	for pid, code := range codeOf {
		// A map's entries begin with their memory, and so many at once.
		births := map[int64]bool{}
		for _, c := range code {
			births[c.Life.From] = true
		}
		if len(births) > len(code)/2 {
			continue
		}
		s := &snapshot{lastSample: math.MinInt64}
		for cluster := range clusters(code) {
			l := listed{entries: cluster, start: cluster[0].Start, lastNearby: math.MinInt64}
			for _, c := range cluster {
				l.end = max(l.end, c.Start+c.Size)
			}
			s.listed = append(s.listed, l)
		}
		snapshots[pid] = s
	}
	return snapshots
}

func (s *snapshot) add(h hit) {
	next := sort.Search(len(s.listed), func(i int) bool { return s.listed[i].start > h.pc })
	if next > 0 && h.pc < s.listed[next-1].end {
		s.listed[next-1].hits = append(s.listed[next-1].hits, h)
		s.lastSample = max(s.lastSample, h.time)
		return
	}
	if next > 0 && h.pc-s.listed[next-1].end < reach {
		s.listed[next-1].lastNearby = max(s.listed[next-1].lastNearby, h.time)
	}
	if next < len(s.listed) && s.listed[next].start-h.pc < reach {
		s.listed[next].lastNearby = max(s.listed[next].lastNearby, h.time)
	}
}

// changedHandsBy returns the time by which other code had left the method's addresses, or the least
// time if nothing shows that there was any.
func (l *listed) changedHandsBy(lastSample int64) int64 {
	slices.SortFunc(l.hits, func(a, b hit) int { return cmp.Compare(a.time, b.time) })
	later := instructions{lowest: math.MaxUint64, hits: map[uint64]int{}}
	for rest := l.hits; len(rest) > 0; {
		// A burst is a series of samples without a pause, in which the code cannot have changed.
		first := len(rest) - 1
		for first > 0 && rest[first].time-rest[first-1].time < pause {
			first--
		}
		burst := rest[first:]
		rest = rest[:first]
		begin, end := burst[0].time, burst[len(burst)-1].time
		// What outlasts the unlisted code and runs to the end is the method of the snapshot.
		outlasts := lastSample-end < pause && end-pause > l.lastNearby
		if begin-pause < l.lastNearby && !outlasts || later.differFrom(burst) {
			return end + 1
		}
		later.add(burst)
	}
	return math.MinInt64
}

// instructions are the pcs of some samples.
type instructions struct {
	hits            map[uint64]int
	count           int
	lowest, highest uint64
}

func (in *instructions) add(hits []hit) {
	for _, h := range hits {
		in.hits[h.pc]++
		in.lowest, in.highest = min(in.lowest, h.pc), max(in.highest, h.pc)
	}
	in.count += len(hits)
}

// differFrom reports whether samples lie among the instructions, but mostly on none of them. That
// tells something only once the same instructions have come up again and again.
func (in *instructions) differFrom(hits []hit) bool {
	var among, on int
	for _, h := range hits {
		if in.lowest <= h.pc && h.pc <= in.highest {
			among++
		}
		if in.hits[h.pc] > 0 {
			on++
		}
	}
	return in.count >= max(enoughHits, 3*len(in.hits)) && among >= enoughHits && on < among/2
}
