package codeindex

import (
	"cmp"
	"slices"
	"sort"
	"sync"

	"github.com/stackmend/stackmend/internal/codeindex/overlap"
)

// tenant is a code object or a mapping: something that held a range of addresses for a time.
type tenant struct {
	first, last uint64
	life        Span
	// index is the tenant's place in Log.Code or Log.Mappings.
	index int
}

func newTenant(start, size uint64, life Span, index int) tenant {
	r := overlap.Of(start, size)
	return tenant{r.First, r.Last, life, index}
}

func (t *tenant) addresses() overlap.Range { return overlap.Range{First: t.first, Last: t.last} }

// timeline finds the tenants of an address in logarithmic time, however often it was reused.
type timeline struct {
	// tenants is sorted by birth, so positions in it compare as births do.
	tenants  []tenant
	overlaps *overlap.Index
	// shortlists remembers the results of [timeline.shortlist], by the first element of its list.
	shortlists sync.Map
}

func (t *timeline) build() {
	slices.SortFunc(t.tenants, func(a, b tenant) int {
		return cmp.Or(cmp.Compare(a.life.From, b.life.From), cmp.Compare(a.index, b.index))
	})
	t.overlaps = overlap.New(len(t.tenants), func(i int) overlap.Range { return t.tenants[i].addresses() })
}

// bornBy returns how many tenants were born up to and at a time.
func (t *timeline) bornBy(time int64) int {
	return sort.Search(len(t.tenants), func(i int) bool { return t.tenants[i].life.From > time })
}

// around returns the last tenant of an address that was born by a time, and the first that was born
// after it. Either may be nil.
func (t *timeline) around(address uint64, time int64) (previous, next *tenant) {
	before, after := t.overlaps.Around(address, t.bornBy(time))
	if before >= 0 {
		previous = &t.tenants[before]
	}
	if after != overlap.None {
		next = &t.tenants[after]
	}
	return previous, next
}

// overwritten returns when the first tenant was born that is younger than old and overlaps it.
func (t *timeline) overwritten(old *tenant) int64 {
	if next := t.overlaps.Next(old.addresses(), t.bornBy(old.life.From)); next != overlap.None {
		return t.tenants[next].life.From
	}
	return Always.Until
}

// end returns when one of the timeline's code objects was freed or overwritten.
func (t *timeline) end(code *tenant) int64 { return min(code.life.Until, t.overwritten(code)) }

// bornAt returns code objects that hold an address and were born at a time. A perf map can have
// thousands. Of those it returns enough to tell, at any time, which names to show as ambiguous.
func (t *timeline) bornAt(address uint64, time int64, code []Code) (found []*tenant) {
	for list := range t.overlaps.Holders(address) {
		birth := func(i int) int64 { return t.tenants[list[i]].life.From }
		from := sort.Search(len(list), func(i int) bool { return birth(i) >= time })
		until := sort.Search(len(list), func(i int) bool { return birth(i) > time })
		for _, position := range slices.Backward(t.shortlist(list[from:until], code)) {
			found = append(found, &t.tenants[position])
		}
	}
	return found
}

// ambiguousNames is the most names that are shown for one address. One more tells of the rest.
const ambiguousNames = 3

// shortlist picks, of code objects that were born together, those that live longest and have
// different names. While any other is alive, so is one of its name, or all of these.
func (t *timeline) shortlist(positions []int32, code []Code) []int32 {
	const length = ambiguousNames + 1
	if len(positions) <= length {
		return positions
	}
	if known, ok := t.shortlists.Load(&positions[0]); ok {
		return known.([]int32)
	}
	type candidate struct {
		position int32
		end      int64
		name     string
	}
	var best []candidate
	for _, position := range slices.Backward(positions) {
		tenant := &t.tenants[position]
		c := candidate{position, t.end(tenant), code[tenant.index].Name}
		if namesake := slices.IndexFunc(best, func(b candidate) bool { return b.name == c.name }); namesake < 0 {
			best = append(best, c)
		} else if best[namesake].end < c.end {
			best[namesake] = c
		}
		slices.SortFunc(best, func(a, b candidate) int { return cmp.Or(cmp.Compare(b.end, a.end), cmp.Compare(a.name, b.name)) })
		best = best[:min(len(best), length)]
	}
	picked := make([]int32, len(best))
	for i, c := range best {
		picked[i] = c.position
	}
	t.shortlists.Store(&positions[0], picked)
	return picked
}
