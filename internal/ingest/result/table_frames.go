package result

import (
	"fmt"

	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
)

// The fields of an item of frames, in the order of frameSet.
const (
	functionField = iota
	fileField
	moduleField
	buildIDField
	originField
	tierField
	lineField
	addressField
	offsetField
	inlinedField
	checkedField
	frameFields
)

// frameTable turns the items of the column frames into frames. An item is one function, so a frame
// is a run of inlined items and the one after them.
type frameTable struct {
	into     *store
	numberOf map[uint64]uint32
	modules  map[samples.Module]*samples.Module
	numbers  []uint32
}

func newFrameTable(into *store) frameTable {
	return frameTable{into: into, numberOf: map[uint64]uint32{}, modules: map[samples.Module]*samples.Module{}}
}

// numbersOf returns the frames of a stack, which are valid until the next call. Keys has a hash of each item.
func (t *frameTable) numbersOf(cells []cell, keys []uint64) ([]uint32, error) {
	t.numbers = t.numbers[:0]
	// The table does not say which addresses are return addresses. All are but the first of the
	// kernel and the first of the program.
	previousMode := samples.Guest
	for len(cells) > 0 {
		end := frameFields
		for end < len(cells) && cells[end-frameFields+inlinedField].number != 0 {
			end += frameFields
		}
		items, kind := cells[:end], samples.Return
		cells = cells[end:]
		if address := items[addressField]; address.isPresent && modeOf(address.number) != previousMode {
			kind, previousMode = samples.Exact, modeOf(address.number)
		}
		key := uint64(kind)
		for _, itemKey := range keys[:end/frameFields] {
			key = memo.Key(key, itemKey)
		}
		keys = keys[end/frameFields:]
		number, isKnown := t.numberOf[key]
		if !isKnown {
			frame, err := t.frame(items, kind)
			if err == nil {
				number, err = t.into.addFrame(frame)
			}
			if err != nil {
				return nil, err
			}
			t.numberOf[key] = number
		}
		t.numbers = append(t.numbers, number)
	}
	return t.numbers, nil
}

func (t *frameTable) frame(items []cell, kind samples.Kind) (samples.Frame, error) {
	var lines []samples.Line
	for item := items; len(item) > 0; item = item[frameFields:] {
		if function := string(item[functionField].text); function != "" {
			lines = append(lines, samples.Line{
				Function: function, File: string(item[fileField].text), Line: int(item[lineField].number), Tier: string(item[tierField].text),
			})
		}
	}
	f, last := frameOf(lines...), items[len(items)-frameFields:]
	if f.Origin == samples.Gap {
		return f, nil
	}
	origin, err := originOf(string(last[originField].text))
	if origin == samples.Gap && len(lines) == 0 {
		err = fmt.Errorf("a frame of origin %q has no function", origin)
	}
	f.Origin, f.Checked = origin, last[checkedField].number != 0
	if address := last[addressField]; address.isPresent {
		if origin != samples.Sampled && origin != samples.Unwound {
			kind = samples.Exact // it stands for a function, and not for a call in it
		}
		f.Address = samples.Address{Raw: address.number, Kind: kind, Mode: modeOf(address.number)}
		f.Module = t.module(last)
	}
	return f, err
}

func originOf(name string) (samples.Origin, error) {
	for origin := samples.Sampled; origin <= samples.Visitor; origin++ {
		if name == "" || name == origin.String() {
			return origin, nil
		}
	}
	return 0, fmt.Errorf("no frame has the origin %.40q", name)
}

// module returns a mapping of the file from its first byte on, which reaches as far as its frames do.
func (t *frameTable) module(item []cell) *samples.Module {
	offset := item[offsetField].number
	key := samples.Module{Path: string(item[moduleField].text), BuildID: string(item[buildIDField].text), Start: item[addressField].number - offset}
	if key.Path == "" && key.BuildID == "" {
		return nil
	}
	if t.modules[key] == nil {
		t.modules[key] = new(key)
	}
	m := t.modules[key]
	m.Size = max(m.Size, offset+1)
	return m
}
