package export

import (
	"slices"
	"strings"

	"github.com/google/pprof/profile"
	"github.com/stackmend/stackmend/samples"
)

// pprofTables collects the mappings, functions and locations of a profile.
type pprofTables struct {
	profile   profile.Profile
	mappings  map[mappingKey]*mapping
	functions map[profile.Function]*profile.Function
	locations map[locationKey]*profile.Location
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

type locationKey struct {
	mapping *profile.Mapping
	address uint64
	// lines holds a function ID and a line number for each line.
	lines string
}

func newPprofTables() *pprofTables {
	return &pprofTables{
		mappings:  map[mappingKey]*mapping{},
		functions: map[profile.Function]*profile.Function{},
		locations: map[locationKey]*profile.Location{},
	}
}

// locationID returns the ID of a frame's location.
func (t *pprofTables) locationID(f *samples.Frame) uint32 {
	location := profile.Location{Address: f.Address.Attribution()}
	if f.Module != nil && f.HasAddress() {
		m := t.mapping(f)
		location.Mapping = &m.Mapping
		location.Address += m.Start - f.Module.Start
	}
	lines := make([]uint64, 0, 16)
	for _, line := range f.Shown() {
		function := t.function(line)
		location.Line = append(location.Line, profile.Line{Function: function, Line: int64(line.Line)})
		lines = append(lines, function.ID, uint64(line.Line))
	}
	key := locationKey{location.Mapping, location.Address, string(bytesOf(lines))}
	if known := t.locations[key]; known != nil {
		return uint32(known.ID)
	}
	location.ID = uint64(len(t.profile.Location) + 1)
	t.locations[key] = &location
	t.profile.Location = append(t.profile.Location, &location)
	return uint32(location.ID)
}

// mapping returns the mapping of a frame's module, and notes what the frame knows of it: pprof
// symbolizes only mappings that have no has_* flag.
func (t *pprofTables) mapping(f *samples.Frame) *mapping {
	module := f.Module
	key := mappingKey{module.Path, module.BuildID, module.Offset, module.Size}
	m := t.mappings[key]
	if m == nil {
		m = &mapping{Mapping: profile.Mapping{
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

func (t *pprofTables) function(line samples.Line) *profile.Function {
	key := profile.Function{Name: line.Function, SystemName: line.SystemName, Filename: line.File, StartLine: int64(line.StartLine)}
	function := t.functions[key]
	if function == nil {
		function = &profile.Function{
			ID:   uint64(len(t.profile.Function) + 1),
			Name: validText(line.Function), SystemName: validText(systemName(line)),
			Filename: validText(line.File), StartLine: key.StartLine,
		}
		t.functions[key] = function
		t.profile.Function = append(t.profile.Function, function)
	}
	return function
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

// finish returns the profile, without samples. Its first mapping is the main binary.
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
