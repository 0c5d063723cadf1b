package pprof

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// Merger joins pprof results, whatever their events. Its zero value is empty.
type Merger struct {
	events tally.Events
	// shown is the default view of the first profile that has samples.
	shown *tally.Event

	tables   pprofTables
	comments tally.Numbering[string]
	groups   []pprofGroup
	groupAt  tally.Numbering[mergedGroup]
	// stacks are lists of location IDs.
	stacks      memo.Lists[uint32]
	stackWriter *memo.ListWriter[uint32]
	sums        tally.Sums

	// content is memory for one profile after another.
	content bytes.Buffer
}

// mergedGroup has its labels in any encoding that tells them apart.
type mergedGroup struct {
	event  *tally.Event
	labels string
}

// mergedPart translates the samples of one profile.
type mergedPart struct {
	*pprofInput
	into   *Merger
	events []*tally.Event
	// The merged IDs of locations are in dense, unless their own IDs are too large for it.
	dense  []uint32
	sparse map[uint64]uint32
	// groups has, for a sample's encoded labels, its group for each event.
	groups map[string][]uint32
	stack  []uint32
}

// Add reads a profile.
func (m *Merger) Add(r io.Reader) error {
	in, err := readPprof(r, &m.content)
	if err != nil {
		return err
	}
	declared, shown, err := eventsOf(in.Profile)
	if err != nil {
		return err
	}
	if m.stackWriter == nil {
		m.stackWriter = m.stacks.Writer()
	}
	part := &mergedPart{pprofInput: in, into: m, events: m.events.InternAll(declared), groups: map[string][]uint32{}}
	m.addHeader(in.Profile)
	part.addTables()
	return in.eachSample(func(s *pprofSample) error {
		m.shown = cmp.Or(m.shown, part.events[shown])
		return part.addSample(s)
	})
}

func (m *Merger) addHeader(p *profile.Profile) {
	merged := &m.tables.profile
	if p.TimeNanos != 0 {
		merged.TimeNanos = min(cmp.Or(merged.TimeNanos, p.TimeNanos), p.TimeNanos)
	}
	merged.DurationNanos += p.DurationNanos
	merged.DropFrames, merged.KeepFrames = cmp.Or(merged.DropFrames, p.DropFrames), cmp.Or(merged.KeepFrames, p.KeepFrames)
	merged.DocURL = cmp.Or(merged.DocURL, p.DocURL)
	for _, comment := range p.Comments {
		m.comments.Number(comment)
	}
}

func (p *mergedPart) addTables() {
	for _, m := range p.Mapping {
		p.into.tables.mapping(m) // in their order, so that the first main binary stays first
	}
	p.dense, p.sparse = make([]uint32, len(p.Location)+1), map[uint64]uint32{}
	for _, l := range p.Location {
		if id := p.into.tables.locationID(l); l.ID < uint64(len(p.dense)) {
			p.dense[l.ID] = id
		} else {
			p.sparse[l.ID] = id
		}
	}
}

// addSample gives each event that the sample has a sum of its own, as a [Writer] does.
func (p *mergedPart) addSample(s *pprofSample) error {
	groups, err := p.groupsOf(s)
	if err = cmp.Or(err, p.translateStack(s)); err != nil {
		return err
	}
	m := p.into
	for i, e := range p.events {
		count, weight := int64(s.values[2*i]), int64(s.values[2*i+1])
		if count == 0 && weight == 0 {
			continue
		}
		if err := e.Weigh(max(count, -count, weight, -weight)); err != nil {
			return err
		}
		m.sums.Add(m.stackWriter.Intern(p.stack), groups[i], count, weight)
	}
	return nil
}

func (p *mergedPart) translateStack(s *pprofSample) error {
	stack := p.stack[:0]
	for _, own := range s.locations {
		var id uint32
		if own < uint64(len(p.dense)) {
			id = p.dense[own]
		} else {
			id = p.sparse[own]
		}
		if id == 0 {
			return errDamagedProfile
		}
		stack = append(stack, id)
	}
	p.stack = stack
	return nil
}

func (p *mergedPart) groupsOf(s *pprofSample) ([]uint32, error) {
	if groups, ok := p.groups[string(s.labels)]; ok {
		return groups, nil
	}
	labels, err := p.labelsOf(s)
	slices.SortStableFunc(labels, func(a, b pprofLabel) int { return cmp.Compare(a.key, b.key) })
	groups := tally.Map(p.events, func(e *tally.Event) uint32 {
		number, isNew := p.into.groupAt.Number(mergedGroup{e, fmt.Sprintf("%#v", labels)})
		if isNew {
			p.into.groups = append(p.into.groups, pprofGroup{e, labels})
		}
		return number
	})
	p.groups[string(s.labels)] = groups
	return groups, err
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

// Write writes the sum of the profiles, of which there must be one at least.
func (m *Merger) Write(w io.Writer, o tally.Options) error {
	shown := m.shown
	if shown == nil || o.Event != "" {
		var err error
		if shown, err = m.events.Choose(o.Event); err != nil {
			return err
		}
	}
	m.tables.profile.Comments = slices.Clone(m.comments.Values)
	file := pprofFile{tables: &m.tables, sums: &m.sums, groups: m.groups, appendStack: m.stacks.Append, cores: o.Workers(), events: m.events, shown: shown}
	return file.writeCompressed(w)
}
