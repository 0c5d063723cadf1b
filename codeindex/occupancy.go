package codeindex

import "slices"

// occupancy says who held an address at a time, among the code objects or among the mappings. For
// code at one address, where the question is about the time t:
//
//	previous  |--------x             it was freed or overwritten at x
//	next                        |-------
//	                     t
//
// Nothing is live at t, so the answer is previous, which is nearer. It holds from x to the middle of
// the gap.
type occupancy struct {
	// tenant was live or, failing that, nearest in time. It is nil if none ever held the address.
	tenant *tenant
	live   bool
	// rivals are code objects that were born at the same time as tenant, and are live too.
	rivals []*tenant
	// holds is a span around the time for which all of this is true.
	holds Span
}

// neighbours are the tenants of an address on either side of a time.
type neighbours struct {
	previous, next *tenant
	// home is the timeline of previous. If that is an ancestor's, homeUntil is the time of the fork.
	home      *timeline
	homeUntil int64
}

func codeOf(p *addressSpace) *timeline     { return &p.code }
func mappingsOf(p *addressSpace) *timeline { return &p.mappings }

func (p *addressSpace) neighbours(of func(*addressSpace) *timeline, address uint64, time int64) (n neighbours) {
	for layer, until := range p.layers() {
		previous, next := of(layer).around(address, min(time, until))
		if previous != nil && (n.previous == nil || previous.life.From > n.previous.life.From) {
			n.previous, n.home, n.homeUntil = previous, of(layer), until
		}
		if next != nil && next.life.From <= until && (n.next == nil || next.life.From < n.next.life.From) {
			n.next = next
		}
	}
	return n
}

// mappingAt finds the mapping of an address. A later mapping ends an earlier one only there.
func (p *addressSpace) mappingAt(address uint64, time int64) occupancy {
	n := p.neighbours(mappingsOf, address, time)
	if n.previous == nil {
		return n.nearest(time, Always.From)
	}
	life := Span{n.previous.life.From, unlessAfter(n.previous.life.Until, n.homeUntil)}
	if n.next != nil {
		life.Until = min(life.Until, n.next.life.From)
	}
	if life.Contains(time) {
		return occupancy{tenant: n.previous, live: true, holds: life}
	}
	return n.nearest(time, life.Until)
}

// codeAt finds the code of an address. Later code ends all of an object that it overlaps.
func (p *addressSpace) codeAt(address uint64, time int64) occupancy {
	n := p.neighbours(codeOf, address, time)
	if n.previous == nil {
		return n.nearest(time, Always.From)
	}
	found := occupancy{holds: Span{n.previous.life.From, Always.Until}}
	// isLive also narrows the span in which the answer holds.
	isLive := func(end int64) bool {
		if (Span{Always.From, end}).Contains(time) {
			found.holds.Until = min(found.holds.Until, end)
			return true
		}
		found.holds.From = max(found.holds.From, end)
		return false
	}
	lastEnd := n.previous.life.From
	for _, code := range n.home.bornAt(address, n.previous.life.From, p.log.Code) {
		// What another layer overwrites stays a rival, as it may stand for some that bornAt left out.
		end := unlessAfter(n.home.end(code), n.homeUntil)
		if isLive(end) {
			found.rivals = append(found.rivals, code)
		}
		end = min(end, p.overwrittenElsewhere(code, n.home))
		if isLive(end) && !found.live {
			found.tenant, found.live = code, true
		}
		if end > lastEnd {
			n.previous, lastEnd = code, end
		}
	}
	if !found.live {
		return n.nearest(time, lastEnd)
	}
	found.rivals = slices.DeleteFunc(found.rivals, func(rival *tenant) bool { return rival == found.tenant })
	return found
}

// overwrittenElsewhere returns when a layer other than its home overwrote a code object.
func (p *addressSpace) overwrittenElsewhere(code *tenant, home *timeline) int64 {
	when := Always.Until
	for layer, until := range p.layers() {
		if &layer.code != home {
			when = min(when, unlessAfter(layer.code.overwritten(code), until))
		}
	}
	return when
}

// unlessAfter leaves an end open if it came after the fork: the child keeps its copy.
func unlessAfter(end, forkedAt int64) int64 {
	if end > forkedAt {
		return Always.Until
	}
	return end
}

// nearest picks the neighbour that is nearer to a time at which neither was live.
func (n neighbours) nearest(time, previousEnd int64) occupancy {
	if n.next == nil {
		return occupancy{tenant: n.previous, holds: Span{previousEnd, Always.Until}}
	}
	nextBirth := n.next.life.From
	if n.previous == nil {
		return occupancy{tenant: n.next, holds: Span{Always.From, nextBirth}}
	}
	middle := previousEnd + int64((uint64(nextBirth-previousEnd)+1)/2)
	if time < middle {
		return occupancy{tenant: n.previous, holds: Span{previousEnd, middle}}
	}
	return occupancy{tenant: n.next, holds: Span{middle, nextBirth}}
}
