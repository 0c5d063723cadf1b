package perfdata

import (
	"github.com/stackmend/stackmend/internal/cursor"
	"github.com/stackmend/stackmend/samples"
)

// dialect is all that it takes to decode a recording's samples. The first pass fills it in, and
// the chunks share it.
type dialect struct {
	order      cursor.Order
	attrs      attrTable
	registers  *registerNumbers
	simpleperf bool
	// maxBranches is the depth of the LBR.
	maxBranches int
	// deferred holds the user chains that the kernel wrote after their samples.
	deferred map[deferredKey][]byte
	// wall is nil unless the recording has that event.
	wall   *wallTime
	offCPU offCPUThreads
}

type deferredKey struct {
	tid    int64
	cookie uint64
}

// decoder turns the SAMPLE records of a chunk into rows of a batch.
type decoder struct {
	*dialect
	totals totals
	raw    rawSample
	sample samples.Sample
}

// parseSample takes a SAMPLE record apart.
func (d *dialect) parseSample(s *rawSample, r *record) error {
	a, err := d.attrs.ofSample(d.order, r.body)
	if err != nil {
		return err
	}
	return s.parse(d.order, a, r.body)
}

// read fills in d.sample, but for its chain.
func (d *decoder) read(r *record) error {
	raw, s := &d.raw, &d.sample
	if err := d.parseSample(raw, r); err != nil {
		return err
	}
	a := raw.attr
	if a.isOffCPU {
		d.offCPU.place(raw)
	}
	s.Time, s.PID, s.TID, s.CPU, s.Has = raw.time, raw.pid, raw.tid, raw.cpu, 0
	s.Event, s.Weight = a.event, int64(raw.period)
	if !a.has(sampleTime) {
		s.Time = r.offset
	}
	if a.has(sampleTID) {
		s.Has |= samples.HasPID | samples.HasTID
	}
	if a.has(sampleCPU) {
		s.Has |= samples.HasCPU
	}
	d.readUserState()
	return nil
}

// decode appends a sample's rows: one, or one for each counter that it has read, and one for its
// share of the wall time.
func (d *decoder) decode(number sampleNumber, r *record, batch *samples.Batch) error {
	if err := d.read(r); err != nil {
		return err
	}
	if d.raw.attr.readsCounters() {
		d.appendCounters(r, batch)
	} else {
		d.append(r, batch)
	}
	if d.wall != nil && d.wall.shares[number].weight > 0 {
		s, share := &d.sample, d.wall.shares[number]
		s.Event, s.Weight, s.Labels = 0, share.weight, share.state.Labels()
		d.append(r, batch)
		s.Labels = samples.Labels{}
	}
	return nil
}

// appendCounters weighs the sample by each counter's growth, as the recorder's own report does.
func (d *decoder) appendCounters(r *record, batch *samples.Batch) {
	s := &d.sample
	for c, value := range d.countersOf(&d.raw) {
		s.Event, s.Weight = c.attr.event, d.totals.advance(c, value)
		if d.simpleperf && c.attr == d.raw.attr {
			s.Weight = int64(d.raw.period)
		}
		if s.Weight != 0 {
			d.append(r, batch)
		}
	}
}

func (d *decoder) append(r *record, batch *samples.Batch) {
	s := &d.sample
	if walk, depth := d.plainWalk(r.mode()); depth > 0 {
		s.ChainIsCut = depth == d.raw.attr.maxStack
		batch.AppendWalk(s, walk)
		return
	}
	s.Chain, s.ChainIsCut = d.readChain(s.Chain[:0], r.mode())
	batch.Append(s)
}
