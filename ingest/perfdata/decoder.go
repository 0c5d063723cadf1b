package perfdata

import "github.com/stackmend/stackmend/samples"

// dialect is all that it takes to decode a recording's samples. The first pass fills it in, and
// the chunks share it.
type dialect struct {
	order      byteOrder
	attrs      attrTable
	registers  *registerNumbers
	simpleperf bool
	// maxBranches is the depth of the LBR.
	maxBranches int
	// deferred holds the user chains that the kernel wrote after their samples.
	deferred map[deferredKey][]byte
}

type deferredKey struct {
	tid    int64
	cookie uint64
}

// decoder turns SAMPLE records into rows of a batch.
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

// decode appends a sample's rows: one, or one for each counter that it has read.
func (d *decoder) decode(r *record, batch *samples.Batch) error {
	if err := d.read(r); err != nil {
		return err
	}
	if d.raw.attr.readsCounters() {
		d.appendCounters(batch)
	} else {
		batch.Append(&d.sample)
	}
	return nil
}

// read fills in d.sample.
func (d *decoder) read(r *record) error {
	raw, s := &d.raw, &d.sample
	if err := d.parseSample(raw, r); err != nil {
		return err
	}
	a := raw.attr
	s.Time, s.PID, s.TID, s.CPU, s.Has = raw.time, raw.pid, raw.tid, raw.cpu, 0
	if !a.has(sampleTime) {
		s.Time = r.offset
	}
	if a.has(sampleTID) {
		s.Has |= samples.HasPID | samples.HasTID
	}
	if a.has(sampleCPU) {
		s.Has |= samples.HasCPU
	}
	if whole := d.readChain(r.mode()); !whole {
		s.Has |= samples.HasCutChain
	}
	s.Event, s.Weight = a.event, int64(raw.period)
	return nil
}

// appendCounters weighs the sample by each counter's growth, as the recorder's own report does.
func (d *decoder) appendCounters(batch *samples.Batch) {
	s := &d.sample
	for c, value := range d.countersOf(&d.raw) {
		s.Event, s.Weight = c.attr.event, d.totals.advance(c, value)
		if d.simpleperf && c.attr == d.raw.attr {
			s.Weight = int64(d.raw.period)
		}
		if s.Weight != 0 {
			batch.Append(s)
		}
	}
}
