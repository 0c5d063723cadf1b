package result

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
)

// foreignProfile has what other writers may put into a profile, and stackmend never does.
func foreignProfile(types ...string) *profile.Profile {
	mapping := &profile.Mapping{ID: 9, Start: 0x1000, Limit: 0x2000, File: "/bin/a"}
	f, g := &profile.Function{ID: 77, Name: "f"}, &profile.Function{ID: 1, SystemName: "g"}
	leaf := &profile.Location{ID: 1 << 40, Mapping: mapping, Address: 0x1010, Line: []profile.Line{{Function: f, Line: 3}, {Function: g}}}
	root := &profile.Location{ID: 1, Mapping: mapping, Address: 0x1500}
	p := &profile.Profile{
		Mapping: []*profile.Mapping{mapping}, Function: []*profile.Function{f, g}, Location: []*profile.Location{leaf, root},
		Sample: []*profile.Sample{
			{Location: []*profile.Location{leaf, root}, Value: []int64{1, 10}, Label: map[string][]string{"tag": {"b", "a"}}},
			{Value: []int64{-2, 0}, NumLabel: map[string][]int64{"size": {64}}, NumUnit: map[string][]string{"size": {"bytes"}}},
		},
	}
	for _, t := range types {
		name, unit, _ := strings.Cut(t, "/")
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: name, Unit: unit})
	}
	return p
}

func encode(p *profile.Profile) []byte {
	var encoded bytes.Buffer
	_ = p.WriteUncompressed(&encoded)
	return encoded.Bytes()
}

func TestSampleTypesBecomeEvents(t *testing.T) {
	wantRows(t, Pprof, encode(foreignProfile("samples/count", "cpu/nanoseconds")),
		"cpu 1 10 map[tag:b,a] [f<g [a]]",
		"cpu -2 0 map[size:64 bytes] [[unknown]]")
	wantRows(t, Pprof, encode(foreignProfile("inuse_objects/count", "inuse_space/bytes")),
		"inuse_space 1 10 map[tag:b,a] [f<g [a]]",
		"inuse_objects 1 1 map[tag:b,a] [f<g [a]]",
		"inuse_objects 1 -2 map[size:64 bytes] [[unknown]]")
}

func TestDamagedPprof(t *testing.T) {
	for want, damage := range map[string]func(*profile.Sample){
		"there is no location 2":          func(s *profile.Sample) { s.Location[0] = &profile.Location{ID: 2} },
		"has 1 values for 2 sample types": func(s *profile.Sample) { s.Value = s.Value[:1] },
	} {
		p := foreignProfile("samples/count", "cpu/nanoseconds")
		damage(p.Sample[0])
		_, _, err := read(Pprof, encode(p), false)
		rows, warnings, _ := read(Pprof, encode(p), true)
		if err == nil || !strings.Contains(err.Error(), want) || len(rows) != 1 || len(warnings) != 1 {
			t.Errorf("got %v, want %q; going on, %q and %q", err, want, rows, warnings)
		}
	}
	whole := encode(foreignProfile("samples/count", "cpu/nanoseconds"))
	if _, _, err := read(Pprof, whole[:len(whole)-20], true); err == nil {
		t.Error("a profile that is cut off is no error")
	}
}

func FuzzPprof(f *testing.F) {
	f.Add(encode(foreignProfile("samples/count", "cpu/nanoseconds")))
	fuzzRead(f, Pprof)
}
