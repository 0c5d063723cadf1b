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

// Witness lets the index read the input's samples, which it does only if it has to tell a copy of a
// binary from a rebuild. Batches visits them all, perhaps on several goroutines at once. Call it
// before any look-up.
func (x *Index) Witness(batches func(visit func(*samples.Batch))) {
	x.returns = sync.OnceValue(func() map[fileVersion][]uint64 {
		var mutex sync.Mutex
		seen := map[fileVersion]map[uint64]bool{}
		batches(func(b *samples.Batch) {
			returns := x.returnsIn(b)
			mutex.Lock()
			defer mutex.Unlock()
			for _, r := range returns {
				if seen[r.file] == nil {
					seen[r.file] = map[uint64]bool{}
				}
				seen[r.file][r.offset] = true
			}
		})
		sorted := map[fileVersion][]uint64{}
		for file, offsets := range seen {
			sorted[file] = slices.Sorted(maps.Keys(offsets))
		}
		return sorted
	})
}

type fileOffset struct {
	file   fileVersion
	offset uint64
}

// returnsIn finds a batch's return addresses in files. It opens none, since a file waits for it.
func (x *Index) returnsIn(b *samples.Batch) (returns []fileOffset) {
	type inProcess struct {
		*Process
		key uint64
	}
	view, chainsSeen, addressesSeen := x.View(), map[inProcess]bool{}, map[inProcess]bool{}
	for row, hash := range b.ChainHash {
		view.AtRow(b, row)
		if chainsSeen[inProcess{view.process, hash}] {
			continue
		}
		chainsSeen[inProcess{view.process, hash}] = true
		for _, address := range b.Row(row).Chain {
			if address.Kind != samples.Return || address.Mode != samples.User || addressesSeen[inProcess{view.process, address.Raw}] {
				continue
			}
			addressesSeen[inProcess{view.process, address.Raw}] = true
			if at := x.place(view.Process(), address.Attribution(), address.Mode, b.Time[row]); at.region != nil && !at.stale && at.region.Code == nil {
				m := at.region.Mapping
				returns = append(returns, fileOffset{m.version(), address.Raw - m.Start + m.Offset})
			}
		}
	}
	return returns
}
