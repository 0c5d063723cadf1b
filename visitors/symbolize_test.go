package visitors_test

import (
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
	"github.com/stackmend/stackmend/visitors/visitortest"
)

func object(name string, start, size uint64, life codeindex.Span) codeindex.Code {
	return codeindex.Code{Name: name, Start: start, Size: size, PID: codeindex.EveryProcess, Life: life}
}

func TestWhichAddressNamesAFrame(t *testing.T) {
	barrier := object("barrier", 0x3000, 0x10, codeindex.Always)
	barrier.Kind = codeindex.Trampoline
	log := &codeindex.Log{Code: []codeindex.Code{
		object("first", 0x1000, 0x1000, codeindex.Always), object("second", 0x2000, 0x1000, codeindex.Always), barrier,
	}}
	for _, c := range []struct {
		name    string
		address samples.Address
		want    string
	}{
		{"return address at a boundary", samples.Address{Raw: 0x2000}, "first"},
		{"exact pc at a boundary", samples.Address{Raw: 0x2000, Kind: samples.Exact}, "second"},
		{"adjusted address at a boundary", samples.Address{Raw: 0x2000, Kind: samples.InCall}, "second"},
		{"return address well inside", samples.Address{Raw: 0x2800}, "second"},
		{"exact pc well inside", samples.Address{Raw: 0x2800, Kind: samples.Exact}, "second"},
		{"return address planted at a trampoline", samples.Address{Raw: 0x3000}, "barrier"},
		{"return address at the first byte of all code", samples.Address{Raw: 0x1000}, "[unknown]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := visitortest.RunSample(t, "[symbolize]", log, samples.Sample{Chain: []samples.Address{c.address}}); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestFirstUserAddressUnderKernelCode(t *testing.T) {
	const high = 0xffff_8000_0000_0000
	kernel := object("kernel", high, 0x100, codeindex.Always)
	kernel.Kind = codeindex.Kernel
	log := &codeindex.Log{Code: []codeindex.Code{
		object("first", 0x1000, 0x1000, codeindex.Always), object("second", 0x2000, 0x1000, codeindex.Always), kernel,
	}}
	chain := []samples.Address{{Raw: high, Kind: samples.Exact}, {Raw: high + 0x100}, {Raw: high + 0x900}, {Raw: 0x2000}, {Raw: 0x2000}}
	const want = "kernel kernel [unknown] second first"
	if got := visitortest.RunSample(t, "[symbolize]", log, samples.Sample{Chain: chain}); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFreedCodeInAMappedFile(t *testing.T) {
	for mappedAt, want := range map[int64]string{0: "[collected]", 300: "[file]"} {
		log := &codeindex.Log{
			Code: []codeindex.Code{object("old", 0x1000, 0x100, codeindex.Span{From: 100, Until: 200})},
			Mappings: []codeindex.Mapping{
				{Path: "/absent/file", Start: 0x1000, Size: 0x1000, PID: codeindex.EveryProcess, Life: codeindex.Span{From: mappedAt, Until: 900}},
			},
		}
		sample := samples.Sample{Time: 400, Chain: []samples.Address{{Raw: 0x1010, Kind: samples.Exact}}}
		if got := visitortest.RunSample(t, "[symbolize, code-timestamp]", log, sample); got != want {
			t.Errorf("mapped at %d: got %q, want %q", mappedAt, got, want)
		}
	}
}

func TestCodeThatWasNotLive(t *testing.T) {
	log := &codeindex.Log{Code: []codeindex.Code{
		object("old", 0x1000, 0x100, codeindex.Span{From: 100, Until: 200}),
		object("new", 0x1000, 0x100, codeindex.Span{From: 300, Until: 400}),
		object("caller", 0x2000, 0x100, codeindex.Always),
	}}
	const full = "[symbolize, code-timestamp]"
	for _, c := range []struct {
		name, chain string
		time        int64
		want        string
	}{
		{"a nanosecond before it was compiled", full, 99, "[collected] caller"},
		{"as it was compiled", full, 100, "old caller"},
		{"a nanosecond before it was freed", full, 199, "old caller"},
		{"as it was freed", full, 200, "[collected] caller"},
		{"address reused", full, 300, "new caller"},
		{"no verdict, nearer the old code", "[symbolize]", 210, "[stale] old caller"},
		{"no verdict, nearer the new code", "[symbolize]", 290, "[stale] new caller"},
		{"verdict before names", "[code-timestamp, symbolize]", 210, "[collected] caller"},
		{"drop the frame", "[symbolize, code-timestamp: {action: drop-frame}]", 210, "caller"},
		{"drop the sample", "[symbolize, code-timestamp: {action: drop-sample}]", 210, visitortest.Dropped},
	} {
		t.Run(c.name, func(t *testing.T) {
			sample := samples.Sample{Time: c.time, Chain: []samples.Address{{Raw: 0x1010, Kind: samples.Exact}, {Raw: 0x2010}}}
			if got := visitortest.RunSample(t, c.chain, log, sample); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
