package export

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
	"github.com/stackmend/stackmend/internal/memo"
	"github.com/stackmend/stackmend/samples"
	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/encoding/protowire"
)

// pprofTables collects the mappings, functions and locations of a profile.
type pprofTables struct {
	profile    profile.Profile
	mappings   map[mappingKey]*mapping
	functionAt digestIndex
	locationAt digestIndex
	locations  memo.Array[location]
	// lines holds the encoded lines of all locations.
	lines []byte
	// key is memory for what is hashed.
	key []byte
	// main is the executable that has the most locations, rather than the shell that started it.
	main *mapping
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

type location struct {
	mapping *mapping
	address uint64
	// Its lines are those from start to end.
	start, end int
}

func newPprofTables() *pprofTables { return &pprofTables{mappings: map[mappingKey]*mapping{}} }

// locationID returns the ID of a frame's location.
func (t *pprofTables) locationID(f *samples.Frame) uint32 {
	l := location{address: f.Address.Attribution(), start: len(t.lines)}
	var mappingID uint64
	if f.Module != nil && f.HasAddress() {
		l.mapping = t.mapping(f)
		l.address += l.mapping.Start - f.Module.Start
		mappingID = l.mapping.ID
	}
	for _, line := range f.Shown() {
		encoded := appendNumber(make([]byte, 0, 32), lineFunction, t.functionID(line))
		t.lines = appendField(t.lines, locationLine, appendNumber(encoded, lineNumber, uint64(line.Line)))
	}
	l.end = len(t.lines)
	t.key = append(append(t.key[:0], bytesOf([]uint64{mappingID, l.address})...), t.lines[l.start:]...)
	number, isNew := t.locationAt.number(xxh3.Hash128(t.key))
	if isNew {
		*t.locations.At(number) = l
	} else {
		t.lines = t.lines[:l.start]
	}
	return number + 1
}

// appendLocations encodes locations, after finish.
func (t *pprofTables) appendLocations(dst []byte, from, to uint32) []byte {
	var encoded []byte
	for i := from; i < to; i++ {
		l := t.locations.At(i)
		encoded = appendNumber(encoded[:0], locationID, uint64(i)+1)
		if l.mapping != nil {
			encoded = appendNumber(encoded, locationMapping, l.mapping.ID)
		}
		encoded = append(appendNumber(encoded, locationAddress, l.address), t.lines[l.start:l.end]...)
		dst = appendField(dst, profileLocation, encoded)
	}
	return dst
}

// mapping returns the mapping of a frame's module, and notes what the frame knows of it: pprof
// symbolizes only mappings that have no has_* flag.
func (t *pprofTables) mapping(f *samples.Frame) *mapping {
	module := f.Module
	key := mappingKey{module.Path, module.BuildID, module.Offset, module.Size}
	m := t.mappings[key]
	if m == nil {
		m = &mapping{Mapping: profile.Mapping{
			ID:   uint64(len(t.mappings) + 1),
			File: validText(module.Path), BuildID: validText(module.BuildID),
			Start: module.Start, Limit: module.Start + module.Size, Offset: module.Offset,
		}}
		t.mappings[key] = m
		t.profile.Mapping = append(t.profile.Mapping, &m.Mapping)
	}
	if m.locations++; module.Main && (t.main == nil || m.locations > t.main.locations) {
		t.main = m
	}
	for _, line := range f.Lines {
		m.HasFunctions = true
		m.HasFilenames = m.HasFilenames || line.File != ""
		m.HasLineNumbers = m.HasLineNumbers || line.Line != 0
	}
	m.HasInlineFrames = m.HasInlineFrames || len(f.Lines) > 1
	return m
}

func (t *pprofTables) functionID(line samples.Line) uint64 {
	t.key = binary.AppendVarint(t.key[:0], int64(line.StartLine))
	for _, text := range [...]string{line.Function, line.SystemName, line.File} {
		t.key = protowire.AppendString(t.key, text)
	}
	number, isNew := t.functionAt.number(xxh3.Hash128(t.key))
	id := uint64(number) + 1
	if isNew {
		t.profile.Function = append(t.profile.Function, &profile.Function{
			ID: id, Name: validText(line.Function), SystemName: validText(systemName(line)),
			Filename: validText(line.File), StartLine: int64(line.StartLine),
		})
	}
	return id
}

// systemName keeps pprof from rewriting a name. Where a function's two names are equal, pprof
// demangles them, and strips what looks like C++ parameters, as in "<anonymous>".
func systemName(line samples.Line) string {
	name := line.Function
	if line.SystemName != "" && line.SystemName != name {
		return line.SystemName
	}
	if bare := strings.TrimLeft(name, "_"); strings.ContainsAny(name, "<>()") ||
		bare != name && (strings.HasPrefix(bare, "Z") || strings.HasPrefix(bare, "R") || strings.HasPrefix(bare, "GLOBAL_")) {
		return ""
	}
	return name
}

// finish returns the profile, without locations or samples. Its first mapping is the main binary.
func (t *pprofTables) finish() *profile.Profile {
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
