package perfdata

import (
	"errors"
	"fmt"

	"github.com/stackmend/stackmend/internal/cursor"
)

// A sample begins with those of some 8-byte fields that its event's sample_type selects. With
// sample_id_all, the kernel's other records end in such fields too: the trailer. Neither order is
// that of the bits.
var (
	sampleOrder = []uint64{
		sampleIdentifier, sampleIP, sampleTID, sampleTime, sampleAddr, sampleID, sampleStreamID, sampleCPU, samplePeriod,
	}
	trailerOrder = []uint64{sampleTID, sampleTime, sampleID, sampleStreamID, sampleCPU, sampleIdentifier}
)

// layout holds the offsets of those fields, and the size of them all.
type layout struct{ id, ip, tid, time, cpu, period, size int }

// absent is the offset of a field that an event does not select.
const absent = -1

func layOut(sampleType uint64, order []uint64) layout {
	l := layout{id: absent, ip: absent, tid: absent, time: absent, cpu: absent, period: absent}
	// IDENTIFIER repeats ID at a place that does not depend on the other fields.
	id := uint64(sampleID)
	if sampleType&sampleIdentifier != 0 {
		id = sampleIdentifier
	}
	for _, field := range order {
		switch sampleType & field {
		case 0:
			continue
		case id:
			l.id = l.size
		case sampleIP:
			l.ip = l.size
		case sampleTID:
			l.tid = l.size
		case sampleTime:
			l.time = l.size
		case sampleCPU:
			l.cpu = l.size
		case samplePeriod:
			l.period = l.size
		}
		l.size += 8
	}
	return l
}

// attrTable finds the event that a record belongs to. All events have their id at the same
// distance from a sample's start and from a trailer's end, so the first one's layout finds it.
type attrTable struct {
	all  []*attr
	byID map[uint64]*attr
}

func (t *attrTable) add(a *attr, ids cursor.Cursor) {
	if t.byID == nil {
		t.byID = map[uint64]*attr{}
	}
	a.number = len(t.all)
	t.all = append(t.all, a)
	for ids.More() {
		t.byID[ids.U64()] = a
	}
}

// ofSample returns the event of a sample's body.
func (t *attrTable) ofSample(order cursor.Order, body []byte) (*attr, error) {
	switch {
	case len(t.all) == 1:
		return t.all[0], nil
	case len(t.all) == 0:
		return nil, errors.New("a sample comes before any event is described")
	case t.all[0].sample.id == absent:
		return nil, fmt.Errorf("samples of several events have no id: %w", errors.ErrUnsupported)
	}
	c := order.Cursor(body)
	c.Skip(uint64(t.all[0].sample.id))
	id := c.U64()
	if a := t.byID[id]; a != nil {
		return a, nil
	}
	if id != 0 {
		return nil, errors.New("a sample has an id that belongs to no event")
	}
	return t.all[0], checkFit(&c, "a sample")
}

// trailer says by whom and when a record other than a sample was written.
type trailer struct {
	attr           *attr
	pid, tid, time int64
}

// cutTrailer splits the body of such a record.
func (t *attrTable) cutTrailer(order cursor.Order, body []byte) (fields cursor.Cursor, end trailer) {
	if len(t.all) == 0 {
		return order.Cursor(body), trailer{attr: new(attr)}
	}
	end.attr = t.all[0]
	if end.attr.flags&flagSampleIDAll == 0 {
		return order.Cursor(body), end
	}
	at := &end.attr.trailer
	if fromEnd := at.size - at.id; at.id != absent && fromEnd <= len(body) {
		if a := t.byID[order.U64(body[len(body)-fromEnd:])]; a != nil {
			end.attr, at = a, &a.trailer
		}
	}
	split := len(body) - at.size
	if split < 0 {
		return order.Cursor(nil), end
	}
	if at.tid != absent {
		end.pid, end.tid = taskID(order, body[split+at.tid:]), taskID(order, body[split+at.tid+4:])
	}
	if at.time != absent {
		end.time = int64(order.U64(body[split+at.time:]))
	}
	return order.Cursor(body[:split]), end
}
