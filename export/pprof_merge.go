package export

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
	"github.com/stackmend/stackmend/samples"
)

// Merger joins pprof results, whatever their events. Its zero value is empty.
type Merger struct {
	events events
	// shown is the default view of the first profile that has samples.
	shown *event
	// parts begin with the merger of all profiles before them.
	parts []mergerPart
	// waiting counts the samples of the parts after the first.
	waiting int
}

// mergerPart is a profile whose samples have a count and a weight for each of its events.
type mergerPart struct {
	*profile.Profile
	events events
}

// Add reads a profile.
func (m *Merger) Add(r io.Reader) error {
	p, err := profile.Parse(r)
	if err != nil {
		return err
	}
	declared, shown, err := eventsOf(p)
	if err != nil {
		return err
	}
	part := mergerPart{p, m.events.internAll(declared)}
	if len(p.Sample) > 0 && m.shown == nil {
		m.shown = part.events[shown]
	}
	if err := part.weigh(); err != nil {
		return err
	}
	if m.parts = append(m.parts, part); len(m.parts) == 1 {
		return nil
	}
	// Merging only when as much is waiting as has been merged bounds both memory and repeated work.
	if m.waiting += len(p.Sample); m.waiting < len(m.parts[0].Sample) {
		return nil
	}
	return m.mergeParts(m.events)
}

// eventsOf undoes setSampleTypes.
func eventsOf(p *profile.Profile) (declared []samples.Event, shown int, err error) {
	notPairs := errors.New("not a CPU profile: its sample types are not pairs of a count and a weight")
	if len(p.SampleType) == 0 || len(p.SampleType)%2 != 0 {
		return nil, 0, notPairs
	}
	for pair := range slices.Chunk(p.SampleType, 2) {
		count, weight := pair[0], pair[1]
		if count.Unit != "count" || !strings.HasSuffix(count.Type, "samples") {
			return nil, 0, notPairs
		}
		e := samples.Event{Name: weight.Type, Unit: weight.Unit}
		p.Comments = slices.DeleteFunc(p.Comments, func(comment string) bool {
			name, found := strings.CutPrefix(comment, weight.Type+renamedEvent)
			if found {
				e.Name = name
			}
			return found
		})
		if p.PeriodType != nil && p.PeriodType.Type == weight.Type {
			e.Period = p.Period
		}
		if p.DefaultSampleType == weight.Type {
			shown = len(declared)
		}
		declared = append(declared, e)
	}
	return declared, shown, nil
}

func (p mergerPart) weigh() error {
	for _, s := range p.Sample {
		for i, e := range p.events {
			if count, weight := s.Value[2*i], s.Value[2*i+1]; count != 0 || weight != 0 {
				if err := e.weigh(max(magnitude(count), magnitude(weight))); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// conform gives the part's samples the values of the wanted events.
func (p mergerPart) conform(wanted events) *profile.Profile {
	if !slices.Equal(p.events, wanted) {
		for _, s := range p.Sample {
			values := make([]int64, 2*len(wanted))
			for from, e := range p.events {
				if to := slices.Index(wanted, e); to >= 0 {
					values[2*to] += s.Value[2*from]
					values[2*to+1] += s.Value[2*from+1]
				}
			}
			s.Value = values
		}
	}
	// The library asks only that types agree. Write names them, once all events are known.
	p.PeriodType = new(profile.ValueType)
	p.SampleType = slices.Repeat([]*profile.ValueType{p.PeriodType}, 2*len(wanted))
	return p.Profile
}

func (m *Merger) mergeParts(wanted events) error {
	merged, err := profile.Merge(mapped(m.parts, func(p mergerPart) *profile.Profile { return p.conform(wanted) }))
	m.parts, m.waiting = []mergerPart{{merged, slices.Clone(wanted)}}, 0
	return err
}

// Write writes the sum of the profiles, of which there must be one at least.
func (m *Merger) Write(w io.Writer, o Options) error {
	shown := m.shown
	if shown == nil || o.Event != "" {
		var err error
		if shown, err = m.events.choose(o.Event); err != nil {
			return err
		}
	}
	held := m.events.heldWith(shown)
	if err := m.mergeParts(held); err != nil {
		return err
	}
	merged := m.parts[0].Profile
	setSampleTypes(merged, held, shown)
	return compress(w, o.cores(), merged.WriteUncompressed)
}
