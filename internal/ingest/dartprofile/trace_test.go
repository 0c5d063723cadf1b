package dartprofile

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/protobuf"
)

// message encodes pairs of a field's number and its value. The numbers are those of Perfetto's protos.
func message(pairs ...any) (encoded []byte) {
	for pair := range slices.Chunk(pairs, 2) {
		number := protowire.Number(pair[0].(int))
		switch value := pair[1].(type) {
		case int:
			encoded = protobuf.AppendNumber(encoded, number, uint64(value))
		case string:
			encoded = protobuf.AppendBytes(encoded, number, []byte(value))
		case []byte:
			encoded = protobuf.AppendBytes(encoded, number, value)
		}
	}
	return encoded
}

func packet(pairs ...any) []byte { return message(1, message(append([]any{10, 1}, pairs...)...)) }

func samplePacket(millis, stack int, more ...any) []byte {
	return packet(append([]any{8, millis * 1e6, 58, 3, 66, message(2, 7, 3, 8, 4, stack)}, more...)...)
}

func callstack(id int, frames ...int) []byte {
	stack := message(1, id)
	for _, frame := range frames {
		stack = append(stack, message(2, frame)...)
	}
	return stack
}

var (
	clockPacket = packet(6, message(2, 3))
	trackEvent  = packet(8, 5, 11, message(9, 1, 23, "Scavenge"))

	jitFunctions = packet(13, 3, 12, message(
		5, message(1, 1, 2, "main"), 5, message(1, 2, 2, "new Vec.unit"), 5, message(1, 3, 2, "[Native] /lib/libc.so.6+0x10"),
		17, message(1, 1, 2, "file:///my%20app/a.dart:3:6"), 17, message(1, 2, 2, "package:vec/vec.dart:12:3"),
		19, message(), 19, message(1, 1, 7, 1), 19, message(1, 2, 7, 2),
		6, message(1, 1, 2, 1, 3, 1), 6, message(1, 2, 2, 2, 3, 2), 6, message(1, 3, 2, 3)))
	jitTrace = slices.Concat(clockPacket, trackEvent, jitFunctions,
		samplePacket(10, 1, 12, message(7, callstack(1, 1, 2))),
		samplePacket(12, 2, 12, message(7, callstack(2, 3))),
		samplePacket(14, 1))

	aotTrace = slices.Concat(clockPacket,
		samplePacket(10, 1, 13, 3, 12, message(
			17, message(1, 1, 2, "/./app.exe"), 17, message(1, 2, 2, "/vm-isolate"), 16, message(1, 1, 2, "ig/01"), 16, message(1, 2, 2, "ig/02"),
			19, message(1, 1, 4, 0x2040, 5, 0x9000, 7, 1, 2, 1), 19, message(1, 2, 4, 0x1040, 5, 0x1fe0, 7, 2, 2, 2),
			6, message(1, 1, 3, 1, 4, 0x104), 6, message(1, 2, 3, 2, 4, 0x20), 7, callstack(1, 1, 2))),
		packet(61, message(1, "/./app.exe", 2, "ig/01", 3, message(1, 0x104, 2, message(1, "inlined"), 2, message(1, "main")))),
		packet(60, message(4, message(1, 7, 2, 8, 5, "DartWorker"))))
)

func TestTraceOfTheJIT(t *testing.T) {
	want := []string{
		"10000000 7/8 2000000 map[] new Vec.unit@package:vec/vec.dart:12 main@/my app/a.dart:3",
		"12000000 7/8 2000000 map[] [libc.so.6] cut",
		"14000000 7/8 2000000 map[] new Vec.unit@package:vec/vec.dart:12 main@/my app/a.dart:3",
	}
	if got, warnings, err := rows(string(jitTrace), ingest.Options{}); err != nil || warnings != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %q, %v", got, warnings, err)
	}
}

func TestSamplesThatTheVMWritesAgainCountOnce(t *testing.T) {
	repeated := slices.Concat(jitTrace, clockPacket, samplePacket(10, 1), samplePacket(12, 2))
	if got := stacks(t, string(repeated)); len(got) != 3 {
		t.Errorf("got %q", got)
	}
}

func TestTraceOfAOTCode(t *testing.T) {
	if got := stacks(t, string(aotTrace)); !slices.Equal(got, []string{"=0x1060 0x2145"}) {
		t.Errorf("got %q, want the leaf's own pc and the caller's return address", got)
	}
	rec, _ := open(string(aotTrace), ingest.Options{})
	want := codeindex.Log{
		Mappings: []codeindex.Mapping{{Path: "./app.exe", Start: 0x1040, Size: 0x7fc0, PID: 7, Life: codeindex.Always, Snapshot: true}},
		Files: []codeindex.EmbeddedFile{{Path: "./app.exe", Symbols: []codeindex.EmbeddedSymbol{
			{Name: "inlined", Start: 0x1104, Size: 1}, {Name: "main", Start: 0x1104, Size: 1},
		}}},
		Names:  []codeindex.ThreadName{{Time: codeindex.Always.From, PID: 7, TID: 8, Name: "DartWorker"}},
		Frames: rec.Log.Frames,
	}
	if !reflect.DeepEqual(rec.Log, want) {
		t.Errorf("got  %+v\nwant %+v", rec.Log, want)
	}
}

func TestTracesInJSON(t *testing.T) {
	encoded := base64.StdEncoding.EncodeToString(jitTrace)
	numbers, _ := json.Marshal(slices.Collect(func(yield func(int) bool) {
		for _, b := range jitTrace {
			yield(int(b))
		}
	}))
	want := stacks(t, string(jitTrace))
	for _, content := range []string{
		`{"jsonrpc": "2.0", "result": {"type": "PerfettoCpuSamples", "samplePeriod": 1000, "samples": "` + encoded + `"}, "id": ""}`,
		`{"type": "PerfettoTimeline", "trace": "` + encoded + `", "timeOriginMicros": 0}`,
		`{"samples": "` + encoded + `", "samplePeriod": 1000.0}`,
		`{"devToolsSnapshot": true, "performance": {"traceBinary": ` + string(numbers) + `}}`,
	} {
		if got := stacks(t, content); !slices.Equal(got, want) {
			t.Errorf("%.50s: got %q", content, got)
		}
	}
}

func TestIDsBeginAnewInJoinedTraces(t *testing.T) {
	later := slices.Concat(jitFunctions, samplePacket(99, 1, 12, message(7, callstack(1, 1, 2))))
	got := stacks(t, string(slices.Concat(aotTrace, later)))
	if want := slices.Concat(stacks(t, string(aotTrace)), stacks(t, string(later))); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// A trace does not say which stacks hit the VM's limit of 128 pcs.
func TestCutStacksOfATrace(t *testing.T) {
	const main, vec = 1, 2
	deep := slices.Repeat([]int{vec}, 100)
	got := stacks(t, string(slices.Concat(jitFunctions,
		samplePacket(1, 1, 12, message(7, callstack(1, main, vec))),
		samplePacket(2, 2, 12, message(7, callstack(2, append([]int{main}, deep...)...))),
		samplePacket(3, 3, 12, message(7, callstack(3, deep...))))))
	for i, want := range []bool{false, false, true} {
		if isCut := strings.HasSuffix(got[i], " cut"); isCut != want {
			t.Errorf("sample %d: cut is %v", i+1, isCut)
		}
	}
}

func TestCutOffTraceKeepsItsWholeSamples(t *testing.T) {
	got, warnings, err := rows(string(jitTrace[:len(jitTrace)-3]), ingest.Options{})
	if err != nil || len(got) != 2 || len(warnings) != 1 || !strings.Contains(warnings[0], "cut off") {
		t.Errorf("got %q, %q, %v", got, warnings, err)
	}
}

func TestRefusedTraces(t *testing.T) {
	noSamples := slices.Concat(clockPacket, trackEvent)
	end := fmt.Sprintf("offset %#x: ", len(jitTrace))
	for want, test := range map[string]struct {
		content []byte
		// kept is the number of samples that are left when told to keep going.
		kept int
	}{
		"enableProfiler: true":              {content: noSamples},
		"answer to getPerfettoCpuSamples":   {content: fmt.Appendf(nil, `{"type": "PerfettoTimeline", "trace": %q}`, base64.StdEncoding.EncodeToString(noSamples))},
		"no samples of this isolate":        {content: []byte(`{"type": "PerfettoCpuSamples", "samples": ""}`)},
		"illegal base64":                    {content: []byte(`{"type": "PerfettoCpuSamples", "samples": "?"}`)},
		"packets compressed":                {content: slices.Concat(clockPacket, packet(50, "x"))},
		"not recognized":                    {content: []byte("\n\nPlain text")},
		end + "no packet begins here":       {slices.Concat(jitTrace, []byte("x")), 3},
		end + "a sample needs call stack 9": {slices.Concat(jitTrace, samplePacket(20, 9), samplePacket(21, 1)), 4},
		end + "a sample needs frame 9":      {slices.Concat(jitTrace, samplePacket(20, 3, 12, message(7, callstack(3, 9)))), 3},
		end + "a stack is deeper than":      {slices.Concat(jitTrace, samplePacket(20, 3, 12, message(7, callstack(3, slices.Repeat([]int{1}, ingest.MaxStackDepth+1)...)))), 3},
		end + "a name or path is longer":    {slices.Concat(jitTrace, packet(61, message(1, strings.Repeat("x", ingest.MaxStringBytes+1)))), 3},
	} {
		if _, _, err := rows(string(test.content), ingest.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if got, _, _ := rows(string(test.content), ingest.Options{KeepGoing: true}); len(got) != test.kept {
			t.Errorf("%s: keeping on gives %d samples, want %d", want, len(got), test.kept)
		}
	}
}

func FuzzTrace(f *testing.F) {
	f.Add(jitTrace, false)
	f.Add(aotTrace, true)
	f.Fuzz(func(_ *testing.T, content []byte, keepGoing bool) {
		_, _, _ = rows(string(clockPacket)+string(content), ingest.Options{KeepGoing: keepGoing})
	})
}
