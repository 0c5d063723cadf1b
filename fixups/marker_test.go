package fixups_test

import (
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
)

func TestMarker(t *testing.T) {
	tests := []struct {
		name           string
		change         func(*program, *samples.Sample)
		want, reported string
	}{
		{"frameless leaf", func(*program, *samples.Sample) {}, "leaf a main", "pc marker is 0x"},
		{"a stack of one frame", func(_ *program, s *samples.Sample) { s.Chain = s.Chain[:1] }, "leaf a", ""},
		{"the next caller is the same function", func(p *program, s *samples.Sample) { s.Chain[1].Raw = p.after("a@call:leaf") }, "leaf a a", ""},
		{"the leaf has its frame", func(p *program, s *samples.Sample) { s.Marker = p.code("leaf").Start }, "leaf main", "lies in the leaf"},
		{"not pushed yet", func(_ *program, s *samples.Sample) { s.SP = s.FP }, "leaf main", "sp equals fp"},
		{"no fp", func(_ *program, s *samples.Sample) { s.Has &^= samples.HasFP }, "leaf main", "lacks sp or fp"},
		{"native leaf", func(p *program, _ *samples.Sample) { p.code("leaf").Kind = codeindex.Native }, "leaf main", "not live VM code"},
		{"marker in native code", func(p *program, _ *samples.Sample) { p.code("a").Kind = codeindex.Native }, "leaf main", "not in live VM code"},
		{"marker in freed code", func(p *program, _ *samples.Sample) { p.code("a").Life.Until = -1 }, "leaf main", "not in live VM code"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			p := assemble(samples.AMD64, shapes)
			for i := range p.log.Code {
				p.log.Code[i].Kind, p.log.Code[i].Bytes = codeindex.VM, nil
			}
			s := p.sample("leaf@work main@call:a")
			s.Has, s.SP, s.FP, s.Marker = samples.HasSP|samples.HasFP|samples.HasMarker, 8, 32, p.code("a").Start
			test.change(p, &s)
			p.run(t, "", s).expect(t, test.want, test.reported)
		})
	}
}
