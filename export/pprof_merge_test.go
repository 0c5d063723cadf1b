package export_test

import (
	"bytes"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stackmend/stackmend/export"
)

// foreignProfile has what other writers may put into a CPU profile, and stackmend never does.
func foreignProfile() *profile.Profile {
	cpu := &profile.ValueType{Type: "cpu", Unit: "nanoseconds"}
	mapping := &profile.Mapping{ID: 9, Start: 0x1000, Limit: 0x2000, File: "/bin/a", HasFunctions: true}
	function := &profile.Function{ID: 77, Name: "f", SystemName: "f"}
	leaf := &profile.Location{ID: 1 << 40, Mapping: mapping, Address: 0x1010, IsFolded: true, Line: []profile.Line{{Function: function, Line: 3, Column: 4}}}
	root := &profile.Location{ID: 1, Address: 0x5000}
	return &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, cpu}, DefaultSampleType: "cpu", PeriodType: cpu, Period: 10,
		TimeNanos: 5e18, DurationNanos: 1e9, Comments: []string{"a remark"},
		Mapping: []*profile.Mapping{mapping}, Function: []*profile.Function{function}, Location: []*profile.Location{leaf, root},
		Sample: []*profile.Sample{
			{Location: []*profile.Location{leaf, root}, Value: []int64{1, 10}, Label: map[string][]string{"tag": {"b", "a"}}},
			{Location: []*profile.Location{leaf, root}, Value: []int64{-2, -20}, NumLabel: map[string][]int64{"size": {64}}, NumUnit: map[string][]string{"size": {"bytes"}}},
			{Location: []*profile.Location{root, root, leaf}, Value: []int64{3, 30}, NumLabel: map[string][]int64{"depth": {2}}},
			{Value: []int64{4, 40}},
		},
	}
}

func uncompressed(t testing.TB, p *profile.Profile) []byte {
	var encoded bytes.Buffer
	if err := p.WriteUncompressed(&encoded); err != nil {
		t.Fatal(err)
	}
	return encoded.Bytes()
}

func TestMergeAgreesWithPprofOnAForeignProfile(t *testing.T) {
	want, err := profile.Merge([]*profile.Profile{foreignProfile(), foreignProfile()})
	must(t, err)
	encoded := uncompressed(t, foreignProfile())
	equal(t, "profile", parse(t, merge(t, encoded, encoded)).String(), parse(t, uncompressed(t, want)).String())
}

func TestMergeRefusesDamagedSamples(t *testing.T) {
	for name, damage := range map[string]func(*profile.Sample){
		"an unknown location": func(s *profile.Sample) { s.Location[0] = &profile.Location{ID: 2} },
		"a value too few":     func(s *profile.Sample) { s.Value = s.Value[:1] },
	} {
		t.Run(name, func(t *testing.T) {
			p := foreignProfile()
			damage(p.Sample[0])
			errorHas(t, new(export.Merger).Add(bytes.NewReader(uncompressed(t, p))), "damaged")
		})
	}
}

func FuzzMerge(f *testing.F) {
	f.Add(uncompressed(f, foreignProfile()))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var m export.Merger
		if m.Add(bytes.NewReader(encoded)) != nil {
			return
		}
		var merged bytes.Buffer
		must(t, m.Write(&merged, export.Options{}))
		parse(t, merged.Bytes())
	})
}
