package samples_test

import (
	"maps"
	"reflect"
	"testing"

	"github.com/stackmend/stackmend/samples"
)

func chain(raws ...uint64) (addresses []samples.Address) {
	for _, raw := range raws {
		addresses = append(addresses, samples.Address{Raw: raw})
	}
	return addresses
}

func TestRowsComeBackAsAppended(t *testing.T) {
	rows := []samples.Sample{
		{Time: 1, Chain: chain(1, 2)},
		{
			Time: 2, Weight: 3, Event: 1, Chain: chain(1<<64-1, 2), PID: 4, TID: 5, CPU: 6, SP: 7, FP: 8, LR: 9, Marker: 10,
			Has:       samples.HasPID | samples.HasTID | samples.HasCPU | samples.HasSP | samples.HasFP | samples.HasLR | samples.HasMarker,
			Registers: samples.Registers{Mask: 0b1010, Values: []uint64{11, 13}}, StackBytes: []byte{1},
			Labels: samples.NewLabels(map[string]string{"a": "b"}),
		},
		{Time: 3, Chain: chain(1, 2)},
		{Time: 4, Chain: chain(1, 2), ChainIsCut: true},
	}
	var b samples.Batch
	for _, row := range rows {
		b.Append(&row)
	}
	if h := b.ChainHash; h[0] != h[2] || h[0] == h[1] || h[0] == h[3] {
		t.Errorf("the chains have the hashes %x; want only the first and third equal", h)
	}
	b.Keep([]int{1, 2, 3})
	for i, want := range rows[1:] {
		if got := b.Row(i); !reflect.DeepEqual(got, want) {
			t.Errorf("row %d: got %+v, want %+v", i, got, want)
		}
	}
	if value, ok := b.Row(0).Registers.Get(3); value != 13 || !ok {
		t.Errorf("register 3 is %d, want 13", value)
	}
}

func TestAppendDoesNotAllocate(t *testing.T) {
	var b samples.Batch
	s := samples.Sample{Chain: chain(0, 2, 3)}
	fill := func() {
		b.Reset()
		for i := range uint64(1000) {
			s.Chain[0].Raw = i
			b.Append(&s)
		}
	}
	if allocations := testing.AllocsPerRun(3, fill); allocations != 0 || b.Len() != 1000 {
		t.Errorf("%v allocations for %d rows", allocations, b.Len())
	}
}

func TestLabels(t *testing.T) {
	got := samples.NewLabels(map[string]string{"a": "1", "b": ""}).With(samples.NewLabels(map[string]string{"a": "2", "": "\x00"}))
	want := map[string]string{"a": "2", "b": "", "": "\x00"}
	if !maps.Equal(maps.Collect(got.All()), want) || got != samples.NewLabels(want) {
		t.Errorf("got %q, want %q", maps.Collect(got.All()), want)
	}
}
