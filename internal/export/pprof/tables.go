package pprof

import (
	"reflect"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
	"github.com/stackmend/stackmend/internal/export/tally"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/internal/protobuf"
	"github.com/stackmend/stackmend/internal/validtext"
	"github.com/stackmend/stackmend/samples"
)

// tables collects the mappings, texts, functions and locations of a profile. Its zero value is empty.
type tables struct {
	profile    profile.Profile
	mappings   []*mapping
	mappingAt  tally.Numbering[mappingKey]
	functionAt tally.HashNumbering
	functions  memo.Array[function]
	textAt     tally.HashNumbering
	texts      memo.Array[string]
	locationAt tally.HashNumbering
	locations  memo.Array[location]
	// lines holds the encoded lines of all locations.
	lines []byte
	// These spare hashing the texts of the modules and the lines that frames share.
	recentModules recent[samples.Module, *mapping]
	recentLines   recent[samples.Line, uint64]
	// key is memory for what is hashed.
	key []byte
	// main is the executable that has the most locations, rather than the shell that started it.
	main *mapping
}

// recent remembers what was made of some values that never change, by their addresses.
type recent[K, V any] struct{ memo.Recent[recentItem[K, V]] }

type recentItem[K, V any] struct {
	// of keeps the address from being used for another value.
	of    *K
	value V
}

func (r *recent[K, V]) get(of *K, compute func(*K) V) V {
	key := uint64(reflect.ValueOf(of).Pointer())
	if item := r.Get(key); item != nil {
		return item.value
	}
	value := compute(of)
	r.Put(key, recentItem[K, V]{of, value})
	return value
}

// mappingKey leaves out the load address, so that the processes of one program share locations.
type mappingKey struct {
	path, buildID string
	offset, size  uint64
}

type mapping struct {
	profile.Mapping
	locations int
}

// function has its texts by their numbers.
type function struct {
	name, systemName, file uint32
	startLine              int64
}

type location struct {
	mapping *mapping
	address uint64
	// Its lines are those from start to end.
	start, end int
}

// frameID returns the ID of a frame's location.
func (t *tables) frameID(f *samples.Frame) uint32 {
	l := location{address: f.Address.Attribution(), start: len(t.lines)}
	if f.Module != nil && f.HasAddress() {
		l.mapping = t.recentModules.get(f.Module, t.mappingOf)
		t.note(l.mapping, f)
		l.address += l.mapping.Start - f.Module.Start
	}
	lines := f.Shown()
	for i := range lines {
		t.addLine(t.recentLines.get(&lines[i], t.functionID), lines[i].Line)
	}
	return t.addLocation(l)
}

func (t *tables) addLine(function uint64, line int) {
	encoded := protobuf.AppendNumber(make([]byte, 0, 40), lineFunction, function)
	encoded = protobuf.AppendNumber(encoded, lineNumber, uint64(line))
	t.lines = protobuf.AppendBytes(t.lines, locationLine, encoded)
}

// addLocation returns the ID of a location whose lines have just been added.
func (t *tables) addLocation(l location) uint32 {
	l.end = len(t.lines)
	t.key = append(l.appendPlace(t.key[:0]), t.lines[l.start:]...)
	number, isNew := t.locationAt.Number(memo.Hash(t.key))
	if isNew {
		*t.locations.At(number) = l
	} else {
		t.lines = t.lines[:l.start]
	}
	return number + 1
}

func (l *location) appendPlace(encoded []byte) []byte {
	if l.mapping != nil {
		encoded = protobuf.AppendNumber(encoded, locationMapping, l.mapping.ID)
	}
	return protobuf.AppendNumber(encoded, locationAddress, l.address)
}

func (t *tables) mappingOf(module *samples.Module) *mapping {
	number, isNew := t.mappingAt.Number(mappingKey{module.Path, module.BuildID, module.Offset, module.Size})
	if isNew {
		m := &mapping{Mapping: profile.Mapping{
			ID: uint64(number) + 1, File: validtext.String(module.Path), BuildID: validtext.String(module.BuildID),
			Start: module.Start, Limit: module.Start + module.Size, Offset: module.Offset,
		}}
		t.mappings, t.profile.Mapping = append(t.mappings, m), append(t.profile.Mapping, &m.Mapping)
	}
	return t.mappings[number]
}

// note tells a frame's mapping what the frame knows: pprof symbolizes only mappings that have no has_* flag.
func (t *tables) note(m *mapping, f *samples.Frame) {
	m.HasInlineFrames = m.HasInlineFrames || len(f.Lines) > 1
	for _, line := range f.Lines {
		m.HasFunctions = true
		m.HasFilenames = m.HasFilenames || line.File != ""
		m.HasLineNumbers = m.HasLineNumbers || line.Line != 0
	}
	m.locations++
	if f.Module.Main && (t.main == nil || m.locations > t.main.locations) {
		t.main = m
	}
}

func (t *tables) functionID(line *samples.Line) uint64 {
	system := systemName(line)
	key := uint64(line.StartLine)
	for _, text := range [...]string{line.Function, system, line.File} {
		key = memo.Key(key, memo.HashString(text))
	}
	number, isNew := t.functionAt.Number(key)
	if isNew {
		*t.functions.At(number) = function{t.textNumber(line.Function), t.textNumber(system), t.textNumber(line.File), int64(line.StartLine)}
	}
	return uint64(number) + 1
}

func (t *tables) textNumber(text string) uint32 {
	number, isNew := t.textAt.Number(memo.HashString(text))
	if isNew {
		*t.texts.At(number) = text
	}
	return number
}

// systemName keeps pprof from rewriting a name. Where a function's two names are equal, pprof
// demangles them, and strips what looks like C++ parameters, as in "<anonymous>".
func systemName(line *samples.Line) string {
	name := line.Function
	if line.SystemName != "" && line.SystemName != name {
		return line.SystemName
	}
	bare := strings.TrimLeft(name, "_")
	looksMangled := bare != name && (strings.HasPrefix(bare, "Z") || strings.HasPrefix(bare, "R") || strings.HasPrefix(bare, "GLOBAL_"))
	if looksMangled || strings.ContainsAny(name, "<>()") {
		return ""
	}
	return name
}

// finish returns the profile, with no tables but the mappings, of which the first is the main binary.
func (t *tables) finish() *profile.Profile {
	mappings := t.profile.Mapping
	if t.main != nil {
		i := slices.Index(mappings, &t.main.Mapping)
		mappings[0], mappings[i] = mappings[i], mappings[0]
	}
	for i, m := range mappings {
		m.ID = uint64(i + 1)
	}
	return &t.profile
}
