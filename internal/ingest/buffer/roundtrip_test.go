package buffer

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
	"pgregory.net/rapid"
)

// fill gives every field below v a value of its own, so that a new field which the format does
// not know fails the round trip.
func fill(t testing.TB, v reflect.Value, counter *int) {
	*counter++
	switch {
	case v.Type() == reflect.TypeFor[samples.Labels]():
		v.Set(reflect.ValueOf(samples.NewLabels(map[string]string{"vm_tag": "Dart", "": "a\"b\n\x00é"})))
	case v.Type() == reflect.TypeFor[samples.Kind](), v.Type() == reflect.TypeFor[samples.Mode](),
		v.Type() == reflect.TypeFor[codeindex.CodeKind]():
		v.SetUint(uint64(1 + *counter%2))
	case v.Type() == reflect.TypeFor[samples.Frame](): // everyField gives these
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				fill(t, v.Field(i), counter)
			}
		}
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(t, v.Index(0), counter)
		fill(t, v.Index(1), counter)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem(), counter)
	case v.Kind() == reflect.String:
		v.SetString(fmt.Sprintf("ab%d", *counter))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(int64(*counter))
	case v.CanUint():
		v.SetUint(math.MaxUint64 - 1000 + uint64(*counter))
	default:
		t.Fatalf("cannot fill a %s", v.Type())
	}
}

func everyField(t testing.TB) (c content) {
	fill(t, reflect.ValueOf(&c).Elem(), new(int))
	c.Source.Name, c.Source.Host, c.Source.FirstTime = "", "", nil // the engine sets these
	c.Log.Moves[0].Free, c.Log.Moves[1].To = false, 0
	for i := range c.Log.Code {
		code := &c.Log.Code[i]
		code.Inlines[1].Offset, code.Inlines[1].Size = code.Inlines[0].Offset, 1
		code.Size = math.MaxUint64 - uint64(i)
	}
	c.Log.Mappings[0].Path, c.Log.Files[0].Path = "/caf\xe9", "/caf\xe9"
	line := samples.Line{Function: "f", SystemName: "_Z1f", File: "f.x", Line: 3, StartLine: 2, Tier: "interpreted"}
	named := samples.Address{Kind: samples.Named}
	c.Log.Frames = []samples.Frame{
		{Address: named, Lines: []samples.Line{line}},
		{Address: named, Module: &samples.Module{Path: "/lib/libc.so.6"}},
		{Address: named},
		{Address: named, Origin: samples.Gap, Lines: []samples.Line{{Function: samples.Truncated}}},
		{
			Address: samples.Address{Raw: 0x1010}, Lines: []samples.Line{{Function: "inlined"}, line}, Origin: samples.Unwound, Checked: true,
			Module: &samples.Module{Path: "/app", BuildID: "ab", Start: 0x1000, Size: 64, Offset: 8, Main: true},
		},
	}
	for i := range c.Log.Frames {
		c.Samples[1].Chain = slices.Insert(c.Samples[1].Chain, i, samples.Address{Raw: uint64(i), Kind: samples.Named})
	}
	for i := range c.Samples {
		s := &c.Samples[i]
		s.Event, s.ChainIsCut, s.Has, s.Registers.Mask = i, true, samples.HasMarker<<1-1, 1<<63|1<<i
	}
	return c
}

func TestEveryFieldSurvives(t *testing.T) {
	want := everyField(t)
	for _, form := range forms {
		t.Run(form.name, func(t *testing.T) {
			checkSame(t, mustLoad(t, form.format, want.encode(t, form.newWriter, 1)), want)
		})
	}
}

func TestCodeThatNeverLivedCanBeReadBack(t *testing.T) {
	c := manySamples(1)
	c.Log.Code = []codeindex.Code{{Name: "f", Life: codeindex.Span{From: 9, Until: 2}}}
	got := mustLoad(t, JSONLines, c.encode(t, NewJSONLinesWriter, 1)).Log.Code[0].Life
	if want := (codeindex.Span{From: 9, Until: 9}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func drawSample(t *rapid.T) samples.Sample {
	few := rapid.SampledFrom([]uint64{0, 1, 0x1000, 1 << 63, math.MaxUint64})
	address := rapid.Custom(func(t *rapid.T) samples.Address {
		return samples.Address{
			Raw:  few.Draw(t, "raw"),
			Kind: samples.Kind(rapid.IntRange(0, 2).Draw(t, "kind")),
			Mode: samples.Mode(rapid.IntRange(0, 2).Draw(t, "mode")),
		}
	})
	s := samples.Sample{
		Time: rapid.Int64().Draw(t, "time"), Event: rapid.IntRange(0, 2).Draw(t, "event"),
		Weight: rapid.SampledFrom([]int64{0, 1, 7, math.MaxInt64}).Draw(t, "weight"),
		Chain:  rapid.SliceOfN(address, 1, 4).Draw(t, "chain"),
	}
	if rapid.Bool().Draw(t, "registers") {
		s.Has |= samples.HasPID | samples.HasSP
		s.PID, s.SP = int64(few.Draw(t, "pid")), few.Draw(t, "sp")
		s.Registers = samples.Registers{Mask: 8, Values: []uint64{few.Draw(t, "rbx")}}
		s.StackBytes = rapid.SliceOfN(rapid.Byte(), 1, 9).Draw(t, "stack")
	}
	s.Labels = samples.NewLabels(rapid.MapOfN(rapid.String(), rapid.String(), 0, 2).Draw(t, "labels"))
	return s
}

func TestAnySamplesSurvive(t *testing.T) {
	events := []samples.Event{defaultEvent, {Name: "", Unit: "bytes", Period: 0}, {Name: "cpu", Unit: "nanoseconds", Period: 7}}
	for _, form := range forms {
		rapid.Check(t, func(r *rapid.T) {
			want := content{Source: samples.Source{Events: events}, Samples: rapid.SliceOf(rapid.Custom(drawSample)).Draw(r, "samples")}
			checkSame(t, mustLoad(t, form.format, want.encode(t, form.newWriter, 20)), want)
		})
	}
}

func manySamples(count int) content {
	c := content{Source: samples.Source{Arch: samples.AMD64, Events: []samples.Event{defaultEvent}}}
	for i := range uint64(count) {
		c.Samples = append(c.Samples, samples.Sample{
			Time: int64(i), Weight: 1,
			Chain: []samples.Address{{Raw: 0x1000 + i%97, Kind: samples.Exact}, {Raw: 0x2000 + i/1000}, {Raw: 0x3000 + i%3}},
		})
	}
	return c
}

func TestManyBlocksKeepTheirOrder(t *testing.T) {
	want := manySamples(200_000)
	for _, form := range forms {
		checkSame(t, mustLoad(t, form.format, want.encode(t, form.newWriter, 150_000)), want)
	}
}

func TestDeepStacksSurviveInPlaceAndCompressed(t *testing.T) {
	want := manySamples(1500)
	for i := range want.Samples {
		if length := deepStackBytes + 8*i; i%7 != 0 {
			want.Samples[i].StackBytes = bytes.Repeat([]byte{byte(i), byte(i >> 8)}, length/2)
		}
	}
	fast, small := want.encode(t, NewFastArrowWriter, 1000), want.encode(t, NewArrowWriter, 1000)
	if last := want.Samples[1499].StackBytes; !bytes.Contains(fast, last) || bytes.Contains(small, last) {
		t.Error("only the fast writer should leave a stack as it is")
	}
	checkSame(t, mustLoad(t, Arrow, fast), want)
	checkSame(t, mustLoad(t, Arrow, small), want)
}

func TestRecorderAppendsAndIsKilled(t *testing.T) {
	for _, form := range forms {
		want := manySamples(3)
		var out bytes.Buffer
		w := form.newWriter(&out)
		_ = w.WriteHeader(&want.Source)
		for i := range want.Samples {
			want.Source.LostSamples += 5
			code := codeindex.Code{Name: "f", Start: uint64(i), Size: 1, Life: codeindex.Always}
			want.Log.Code = append(want.Log.Code, code)
			_ = w.WriteBatch(batchOf(want.Samples[i : i+1]))
			_ = w.WriteLog(&codeindex.Log{Code: []codeindex.Code{code}})
			_ = w.WriteInfo(&want.Source, false)
			if err := w.Flush(); err != nil {
				t.Fatal(err)
			}
		}
		checkSame(t, mustLoad(t, form.format, out.Bytes()), want)
	}
}
