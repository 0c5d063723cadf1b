package report

import (
	"slices"
	"sync/atomic"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// condition is all that is wrong with a stack. Many stacks share one.
type condition struct {
	grade              grade
	truncated, missing bool
	// doubt is why the stack is not whole, and doubted the region of the code that it concerns.
	doubt   samples.Doubt
	doubted *codeindex.Region
	// unnamedLeaf and unnamed stand for the modules of the frames that have no name.
	unnamedLeaf *unnamedModule
	unnamed     *moduleSet
}

type grade uint8

const (
	whole grade = iota
	unchecked
	marked
)

// unnamedModule is a module whose frames have no name for one reason.
type unnamedModule struct{ path, buildID, reason, advice string }

// moduleSet is a list of modules. Equal lists are the same pointer, and nil is the empty one.
type moduleSet struct {
	first *unnamedModule
	rest  *moduleSet
}

func (s *moduleSet) has(m *unnamedModule) bool {
	return s != nil && (s.first == m || s.rest.has(m))
}

// judge finds the condition of each distinct stack of one table once.
type judge struct {
	code *codeindex.Index
	// byStack holds, by stack, the number of its condition plus one, or 0.
	byStack memo.Array[atomic.Uint32]
	// isFlawless is set, by frame, for those found to be named and checked, as nearly all are.
	isFlawless memo.Array[atomic.Bool]
	byRegion   memo.Once[*codeindex.Region, *unnamedModule]
	modules    memo.Map[unnamedModule, *unnamedModule]
	sets       memo.Map[moduleSet, *moduleSet]

	numbers    memo.Map[condition, uint32]
	conditions memo.Array[condition]
	count      atomic.Uint32
}

// conditionsOf returns the number of each row's condition.
func (j *judge) conditionsOf(b *samples.Batch) []uint32 {
	numbers := make([]uint32, b.Len())
	var frames []samples.FrameID
	var met []uint32 // the numbers of the batch's first few conditions, which most stacks have
	for row, stack := range b.Stack {
		known := j.byStack.At(uint32(stack))
		if known.Load() == 0 {
			frames = b.Table.AppendFrameIDs(frames[:0], stack)
			c := j.inspect(b.Table, frames)
			if i := slices.IndexFunc(met, func(number uint32) bool { return *j.conditions.Get(number) == c }); i >= 0 {
				known.Store(met[i] + 1)
			} else {
				known.Store(j.number(c) + 1)
				met = append(met[:min(len(met), 15)], known.Load()-1)
			}
		}
		numbers[row] = known.Load() - 1
	}
	return numbers
}

func (j *judge) number(c condition) uint32 {
	return j.numbers.Intern(c, func() uint32 {
		number := j.count.Add(1) - 1
		*j.conditions.At(number) = c
		return number
	})
}

func (j *judge) inspect(table *samples.Table, frames []samples.FrameID) (c condition) {
	regionAt := func(i int) *codeindex.Region { return j.code.RegionOf(table.FrameByID(frames[max(i, 0)])) }
	for i, id := range frames {
		isFlawless := j.isFlawless.At(uint32(id))
		if isFlawless.Load() {
			continue
		}
		f := table.FrameByID(id)
		switch {
		case f.Origin == samples.Label, f.Origin == samples.Visitor, f.Checked && isNamed(f):
			isFlawless.Store(true)
			continue
		case f.Origin == samples.Gap:
			c.truncated = c.truncated || f.IsGap(samples.Truncated)
			c.missing = c.missing || f.IsGap(samples.MissingCaller)
			if c.grade < marked {
				c.grade, c.doubt, c.doubted = marked, f.Doubt, regionAt(i-1)
			}
			continue
		case !f.Checked && c.grade < unchecked:
			c.grade, c.doubt, c.doubted = unchecked, f.Doubt, regionAt(i)
		}
		if !isNamed(f) {
			j.addUnnamed(&c, f, i == 0)
		}
	}
	return c
}

func isNamed(f *samples.Frame) bool { return len(f.Lines) > 0 }

func (j *judge) addUnnamed(c *condition, f *samples.Frame, isLeaf bool) {
	m := j.moduleOf(f)
	if isLeaf {
		c.unnamedLeaf = m
	}
	if !c.unnamed.has(m) {
		larger := moduleSet{m, c.unnamed}
		c.unnamed = j.sets.Intern(larger, func() *moduleSet { return new(larger) })
	}
}

func (j *judge) moduleOf(f *samples.Frame) *unnamedModule {
	region := j.code.RegionOf(f)
	if region == nil && f.Module != nil {
		m := unnamedModule{path: f.Module.Path, reason: "the recorder could not name the code"}
		return j.modules.Intern(m, func() *unnamedModule { return new(m) })
	}
	return j.byRegion.Get(region, func() *unnamedModule {
		m := unnamedModule{path: "[unknown]", reason: "the input has no mapping or code at the addresses"}
		if region != nil && f.Module != nil {
			m.path, m.buildID = f.Module.Path, f.Module.BuildID
			m.reason, m.advice = region.WhyUnnamed()
		}
		return j.modules.Intern(m, func() *unnamedModule { return new(m) })
	})
}
