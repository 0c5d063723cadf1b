package buffer

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

// These rules hold for records from a file and from a Go program alike.

// checkCode sorts the lists of a code object in place, and says what is wrong with it.
func checkCode(code *codeindex.Code) error {
	if code.Life.Until < code.Life.From {
		return errors.New(`"freed_at" is before "compiled_at"`)
	}
	if code.Kind > codeindex.Trampoline {
		return errors.New(`its "kind" is unknown`)
	}
	slices.SortStableFunc(code.Lines, func(a, b codeindex.CodeLine) int { return cmp.Compare(a.Offset, b.Offset) })
	slices.SortStableFunc(code.Inlines, func(a, b codeindex.Inline) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(b.Size, a.Size))
	})
	return checkNesting(code)
}

// checkNesting makes sure that two inlined ranges are apart, or one lies in the other. Anything else
// leaves it open which function called which.
func checkNesting(code *codeindex.Code) error {
	end := func(in codeindex.Inline) uint64 { return uint64(in.Offset) + uint64(in.Size) }
	var around []codeindex.Inline
	for _, in := range code.Inlines {
		for len(around) > 0 && end(around[len(around)-1]) <= uint64(in.Offset) {
			around = around[:len(around)-1]
		}
		if end(in) > code.Size {
			return fmt.Errorf(`the inlined %.40q ends past the code's "size"; its "offset" counts from the code's "start"`, in.Name)
		}
		if len(around) > 0 && end(in) > end(around[len(around)-1]) {
			return fmt.Errorf("the inlined %.40q and %.40q overlap, but neither lies in the other", around[len(around)-1].Name, in.Name)
		}
		around = append(around, in)
	}
	return nil
}

func checkMapping(mapping *codeindex.Mapping) error {
	if mapping.Life.Until < mapping.Life.From {
		return errors.New(`"unmapped_at" is before "mapped_at"`)
	}
	return nil
}

// CheckSample holds a Go value to what the types of a sample's fields ensure in a file.
func CheckSample(s *samples.Sample, events, namedFrames int) error {
	switch {
	case len(s.Chain) == 0:
		return errors.New("its chain is empty; the first address is the pc")
	case len(s.Chain) > ingest.MaxStackDepth:
		return fmt.Errorf("its chain is longer than the limit of %d", ingest.MaxStackDepth)
	case s.Event < 0 || s.Event >= events:
		return fmt.Errorf("the source has no event %d", s.Event)
	case s.Weight < 0 || s.Count < 0:
		return errors.New("its count or weight is negative")
	case bits.OnesCount64(s.Registers.Mask) != len(s.Registers.Values):
		return errors.New("its registers need one value for each bit of their mask")
	}
	for i, a := range s.Chain {
		if a.Kind == samples.Planted || a.Kind > samples.Named || a.Mode > samples.Guest {
			return fmt.Errorf("address %d of its chain has a kind or mode that no sampler gives", i)
		}
		if a.Kind == samples.Named && a.Raw >= uint64(namedFrames) {
			return fmt.Errorf("the log has no frame %d", a.Raw)
		}
	}
	return nil
}
