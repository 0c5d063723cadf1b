package record

import (
	"bytes"
	"sort"

	"github.com/stackmend/stackmend/internal/codeindex/pointers"
)

const (
	pageSize = 4096
	// copyReach is how far on either side of a sampled address its function may be expected to go.
	copyReach = 64 << 10
	// maxCopiedBytes bounds the memory that the copies of all processes take.
	maxCopiedBytes = 96 << 20
)

// codeCopy holds the generated code around a process's sampled addresses.
//
// A perf map has no code bytes, and a runtime may write its map only as it exits. So it is not
// known where a function begins and ends while it can still be read. The copy therefore takes whole
// pages, and takes them again when it finds them changed. It stays in the recorder's memory: only
// the sampled functions that the map then names are cut out of it.
type codeCopy struct {
	// pages holds the contents that each page was found with, oldest first.
	pages map[uint64][]pageVersion
	// rounds says after which reading each sampled address was as its samples found it.
	rounds map[uint64]int
	round  int
}

type pageVersion struct {
	round int
	bytes *[pageSize]byte
}

// save makes sure of the code around an address, and returns by how many bytes the copy grew.
func (c *codeCopy) save(address uint64, code *pointers.Code, tid int64) (grown int) {
	const nearby = 32
	var fresh [pageSize]byte
	page := address &^ (pageSize - 1)
	from, to := max(address-page, nearby)-nearby, min(address-page+nearby, pageSize)
	present := readMemory(tid, page+from, fresh[from:to])
	if len(present) == 0 {
		return 0
	}
	if c.pages == nil {
		c.pages, c.rounds = map[uint64][]pageVersion{}, map[uint64]int{}
	}
	known := c.pageAt(page, c.round)
	isChanged := known == nil || !bytes.Equal(known[from:to], present)
	c.round++
	c.rounds[address] = c.round
	for at := page - min(page, copyReach); at <= page+copyReach; at += pageSize {
		known := c.pageAt(at, c.round)
		if known != nil && !isChanged || !code.Contains(at+1) || len(readMemory(tid, at, fresh[:])) < pageSize {
			continue
		}
		if known == nil || *known != fresh {
			c.pages[at] = append(c.pages[at], pageVersion{c.round, new(fresh)})
			grown += pageSize
		}
	}
	return grown
}

// pageAt returns a page as it was after a reading, or nil.
func (c *codeCopy) pageAt(page uint64, round int) *[pageSize]byte {
	versions := c.pages[page]
	later := sort.Search(len(versions), func(i int) bool { return versions[i].round > round })
	if later == 0 {
		return nil
	}
	return versions[later-1].bytes
}

// function returns the bytes of a function in which the given addresses were sampled, or nil.
func (c *codeCopy) function(start, size uint64, sampled addresses) []byte {
	first, last := c.round+1, 0
	for _, address := range sampled {
		if round, ok := c.rounds[address]; ok {
			first, last = min(first, round), max(last, round)
		}
	}
	// Runtimes patch calls in place, and overwrite the entry of code that they retire, so the first
	// sight is the best. If much has changed since, the address has held different functions.
	early, late := c.cut(start, size, first), c.cut(start, size, last)
	if late == nil || early == nil {
		return late
	}
	changed := 0
	for i := range early {
		if early[i] != late[i] {
			changed++
		}
	}
	if changed > len(early)/4 {
		return nil
	}
	return early
}

// cut returns a range as it was after a reading, or nil if the copy lacks any of it.
func (c *codeCopy) cut(start, size uint64, round int) (code []byte) {
	for uint64(len(code)) < size {
		at := start + uint64(len(code))
		page := c.pageAt(at&^(pageSize-1), round)
		if page == nil {
			return nil
		}
		rest := page[at%pageSize:]
		code = append(code, rest[:min(uint64(len(rest)), size-uint64(len(code)))]...)
	}
	return code
}
