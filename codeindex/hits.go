package codeindex

import (
	"maps"
	"slices"
	"sync"

	"github.com/stackmend/stackmend/samples"
)

// fileVersion tells apart the files that a path had in turn.
type fileVersion struct {
	path              string
	inode, generation uint64
}

func (m *Mapping) version() fileVersion { return fileVersion{m.Path, m.Inode, m.Generation} }

// hits is where the samples' chains lie in one file.
type hits struct{ returns map[uint64]bool }

func (h *hits) returnOffsets() []uint64 {
	if h == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(h.returns))
}

// Witness makes a pass over the samples if the index has to know where they lie: to tell which build
// a Dart trace is of, or which binaries to fetch. Batches visits them all, perhaps on several
// goroutines at once. Call it before any look-up.
func (x *Index) Witness(batches func(visit func(*samples.Batch))) {
	if !x.library.Fetches() && !slices.ContainsFunc(x.log.Mappings, func(m Mapping) bool { return m.Snapshot }) {
		return
	}
	var mutex sync.Mutex
	x.hits = map[fileVersion]*hits{}
	batches(func(b *samples.Batch) {
		found := x.hitsIn(b)
		mutex.Lock()
		defer mutex.Unlock()
		for _, hit := range found {
			m := hit.mapping
			if x.hits[m.version()] == nil {
				x.hits[m.version()] = &hits{map[uint64]bool{}}
			}
			if m.Snapshot && hit.Kind == samples.Return {
				x.hits[m.version()].returns[hit.Raw-m.Start+m.Offset] = true
			}
		}
	})
}

type hit struct {
	samples.Address
	mapping *Mapping
}

// hitsIn finds a batch's addresses in files. It opens none.
func (x *Index) hitsIn(b *samples.Batch) (found []hit) {
	type chainKey struct {
		*addressSpace
		hash uint64
	}
	type addressKey struct {
		*addressSpace
		samples.Address
	}
	view, chainsSeen, addressesSeen := x.View(), map[chainKey]bool{}, map[addressKey]bool{}
	for row, hash := range b.ChainHash {
		view.AtRow(b, row)
		p := view.process
		if chainsSeen[chainKey{p, hash}] {
			continue
		}
		chainsSeen[chainKey{p, hash}] = true
		for _, address := range b.Row(row).Chain {
			if address.Kind == samples.Named || address.Mode != samples.User || addressesSeen[addressKey{p, address}] {
				continue
			}
			addressesSeen[addressKey{p, address}] = true
			at := x.place(p, address.Attribution(), address.Mode, b.Time[row])
			if at.region != nil && !at.stale && at.region.Code == nil {
				found = append(found, hit{address, at.region.Mapping})
			}
		}
	}
	return found
}
