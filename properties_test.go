package stackmend_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/config"
	"github.com/stackmend/stackmend/export"
	"github.com/stackmend/stackmend/samples"
)

// randomVM makes samples in code that is freed, overwritten and shared, and sums their weight.
func randomVM(seed uint64, count int) (vm *stackmend.Memory, weight int64) {
	const addresses, duration = 0x800, 1000
	r := rand.New(rand.NewPCG(seed, 0))
	vm = &stackmend.Memory{Source: samples.Source{Name: "random"}}
	vm.Log.Mappings = []codeindex.Mapping{{Path: "//anon", PID: 1, Size: addresses / 2, Life: codeindex.Always}}
	for i := range 80 {
		born := r.Int64N(2*duration) - duration
		code := codeindex.Code{
			Name: fmt.Sprint("f", i), Start: r.Uint64N(addresses), Size: 1 + r.Uint64N(0x80), PID: r.Int64N(3) - 1,
			Kind: codeindex.CodeKind(r.IntN(8) / 5 * r.IntN(4)), Life: codeindex.Span{From: born, Until: born + r.Int64N(3*duration)},
		}
		if i%20 == 0 {
			code.Name, code.Kind = "start_thread", codeindex.Native
		}
		vm.Log.Code = append(vm.Log.Code, code)
	}
	for range count {
		s := samples.Sample{
			Time: r.Int64N(duration), Weight: 1 + r.Int64N(100), PID: r.Int64N(2), TID: r.Int64N(4),
			SP: 8 * r.Uint64N(3), FP: 16, Marker: r.Uint64N(addresses),
			Has:        samples.HasPID | samples.HasTID | samples.HasSP | samples.HasFP | samples.HasMarker,
			ChainIsCut: r.IntN(8) == 7,
			Chain:      []samples.Address{{Raw: 16 * r.Uint64N(addresses/16), Kind: samples.Exact}},
		}
		for range r.IntN(5) {
			s.Chain = append(s.Chain, samples.Address{Raw: 64 * r.Uint64N(addresses/60)})
		}
		vm.Append(s)
		weight += s.Weight
	}
	return vm, weight
}

func exported(t *testing.T, vm *stackmend.Memory, settings, format string) ([]byte, *stackmend.Report) {
	t.Helper()
	cfg, err := config.Parse("chain", []byte(settings))
	if err != nil {
		t.Fatal(err)
	}
	f, err := export.FormatOf("", format)
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	report, err := stackmend.Process(t.Context(), []stackmend.Input{vm.Input()}, cfg, f.New(&out, export.Options{Cores: cfg.Workers()}))
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes(), report
}

func TestWeightIsConserved(t *testing.T) {
	for _, settings := range []string{
		"",
		"visitors: [symbolize, code-timestamp: {action: drop-frame}]",
		"visitors: [select: {tids: [1, 2]}, missing-caller, symbolize, code-timestamp: {action: drop-sample}, select: {functions: [f1]}]",
	} {
		for seed := range uint64(20) {
			vm, weightIn := randomVM(seed, 1000)
			folded, report := exported(t, vm, settings, "folded")
			var weightOut int64
			for line := range strings.Lines(string(folded)) {
				weight, _ := strconv.ParseInt(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 10, 64)
				weightOut += weight
			}
			if e := report.Events[0]; e.In.Weight != weightIn || e.Out.Weight != weightOut || weightOut+e.Dropped.Weight != weightIn {
				t.Errorf("%q, seed %d: %d went in and %d came out, but the report says %+v", settings, seed, weightIn, weightOut, e)
			}
		}
	}
}

func TestChainIsIdempotent(t *testing.T) {
	var chain string
	for _, item := range config.Default().Visitors {
		chain += item.Name + ", "
	}
	for seed := range uint64(50) {
		vm, _ := randomVM(seed, 1000)
		once, _ := exported(t, vm, "visitors: ["+chain+"]", "folded")
		if twice, _ := exported(t, vm, "visitors: ["+chain+chain+"]", "folded"); !bytes.Equal(once, twice) {
			t.Errorf("seed %d: a second run changed the stacks", seed)
		}
	}
}

func TestBytesDoNotDependOnCores(t *testing.T) {
	vm, _ := randomVM(1, 60_000)
	for _, format := range export.Formats() {
		one, _ := exported(t, vm, "cores: 1", format.Name)
		if many, _ := exported(t, vm, "cores: 7", format.Name); !bytes.Equal(one, many) || len(one) == 0 {
			t.Errorf("%s: %d bytes on one core differ from %d on seven", format.Name, len(one), len(many))
		}
	}
}
