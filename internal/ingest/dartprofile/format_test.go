package dartprofile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

// open reads a profile in any of the formats, as if from a file called main.json.
func open(content string, options ingest.Options) (*ingest.Recording, error) {
	for _, format := range []ingest.Format{Service, DevTools, Perfetto} {
		if format.Recognizes([]byte(content)) {
			file := ingest.NewFile([]byte(content))
			file.Path = "main.json"
			return format.Read(file, options)
		}
	}
	return nil, errors.New("not recognized")
}

// rows reads a profile, and returns a line for each sample, and the warnings.
func rows(content string, options ingest.Options) (lines, warnings []string, err error) {
	rec, err := open(content, options)
	if err != nil {
		return nil, nil, err
	}
	for chunk := range rec.Chunks {
		var batch samples.Batch
		if _, err := chunk(&batch); err != nil {
			return nil, nil, err
		}
		for row := range batch.Len() {
			s := batch.Row(row)
			line := fmt.Sprintf("%d %d/%d %d %v", s.Time, s.PID, s.TID, s.Weight, maps.Collect(s.Labels.All()))
			for _, address := range s.Chain {
				line += " " + describe(rec, address)
			}
			if s.ChainIsCut {
				line += " cut"
			}
			lines = append(lines, line)
		}
	}
	return lines, rec.Warnings, nil
}

func describe(rec *ingest.Recording, address samples.Address) string {
	switch address.Kind {
	case samples.Exact:
		return fmt.Sprintf("=%#x", address.Raw)
	case samples.Return:
		return fmt.Sprintf("%#x", address.Raw)
	}
	line := rec.Log.Frames[address.Raw].Shown()[0]
	if line.File == "" {
		return line.Function
	}
	return fmt.Sprintf("%s@%s:%d", line.Function, line.File, line.Line)
}

// stacks returns the stack of each sample.
func stacks(t *testing.T, content string) []string {
	t.Helper()
	lines, _, err := rows(content, ingest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for i, line := range lines {
		_, lines[i], _ = strings.Cut(line, "] ")
	}
	return lines
}

func fixture(t testing.TB) string {
	content, err := os.ReadFile("testdata/cpu-samples.json")
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// The expected stacks are those of testdata/profile.dart.
func TestSamplesOfARealVM(t *testing.T) {
	const mix, descend = " Mixer.mix@/app/profile.dart:9", " descend@/app/profile.dart:18"
	lines, warnings, err := rows(fixture(t), ingest.Options{})
	if count := strings.Count(fixture(t), `"timestamp"`); err != nil || warnings != nil || len(lines) != count {
		t.Fatalf("%d samples, want %d; warnings %q, error %v", len(lines), count, warnings, err)
	}
	for _, want := range []string{
		" map[isolate:main user_tag:shallow vm_tag:Dart]" + mix + strings.Repeat(descend, 3) + " work@/app/profile.dart:21 main@",
		" map[isolate:main user_tag:deep vm_tag:Dart]" + mix + strings.Repeat(descend, 31) + " cut",
		" _delayEntrypointInvocation.<anonymous closure>@org-dartlang-sdk:///",
	} {
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, want) }) {
			t.Errorf("no sample has %q; the first is %q", want, lines[0])
		}
	}
}

func TestEveryWayOfSavingGivesTheSame(t *testing.T) {
	clean := fixture(t)
	var envelope struct{ Result map[string]any }
	var pretty bytes.Buffer
	if err := errors.Join(json.Unmarshal([]byte(clean), &envelope), json.Indent(&pretty, []byte(clean), "", "\t")); err != nil {
		t.Fatal(err)
	}
	bare, _ := json.Marshal(envelope.Result)
	want, _, _ := rows(clean, ingest.Options{})
	for name, content := range map[string]string{
		"bare, with sorted keys":   string(bare),
		"pretty, BOM and CRLF":     "\ufeff" + strings.ReplaceAll(pretty.String(), "\n", "\r\n"),
		"redirected by PowerShell": "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
	} {
		if got, _, err := rows(content, ingest.Options{}); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %d samples that differ from the %d of the clean file, error %v", name, len(got), len(want), err)
		}
	}
}

func TestCutOffProfileKeepsItsWholeSamples(t *testing.T) {
	clean := fixture(t)
	want := stacks(t, clean)
	last := strings.LastIndex(clean, `{"tid"`)
	for _, size := range []int{last - 1, last, last + 9} {
		got, warnings, err := rows(clean[:size], ingest.Options{})
		if err != nil || !slices.Equal(stacks(t, clean[:size]), want[:len(want)-1]) || len(warnings) != 1 || !strings.Contains(warnings[0], "cut off") {
			t.Errorf("%d bytes: %d of %d samples, warnings %q, error %v", size, len(got), len(want), warnings, err)
		}
	}
}

const timeline = `{"type": "_CpuProfileTimeline", "samplePeriod": 250, "stackDepth": 128,
	"traceEvents": [
		{"ph": "P", "pid": 7, "tid": 8, "ts": 10, "sf": "i-2", "args": {"userTag": "Default", "vmTag": "Dart"}},
		{"ph": "P", "pid": 7, "tid": 9, "ts": 20, "sf": "i-3", "args": {"mode": "basic"}},
		{"ph": "P", "pid": 7, "tid": 9, "ts": 30, "sf": "i-5"}],
	"stackFrames": {
		"i-2": {"name": "A.f", "parent": "i-1", "resolvedUrl": "file:///my%20app/a.dart", "sourceLine": 4},
		"i-1": {"name": "main", "parent": "cpuProfileRoot", "resolvedUrl": "", "sourceLine": null},
		"i-3": {"name": "g", "parent": "i-2"},
		"i-4": {"name": "[Truncated]"},
		"i-5": {"name": "g", "parent": "i-4"}}}`

func TestDevToolsExports(t *testing.T) {
	const otherEvents = `"traceEvents": [{"ph": "B", "tid": "ui", "args": []}]`
	want := []string{
		"10000 7/8 250000 map[isolate:i user_tag:Default vm_tag:Dart] A.f@/my app/a.dart:4 main",
		"20000 7/9 250000 map[isolate:i] g A.f@/my app/a.dart:4 main",
		"30000 7/9 250000 map[isolate:i] g cut",
	}
	for name, wrapper := range map[string]string{
		"bare":                    `%s`,
		"the CPU profiler screen": `{"devToolsSnapshot": true, "connectedApp": {"isFlutterApp": false}, "activeScreenId": "cpu-profiler", "cpu-profiler": %s}`,
		"the performance screen":  `{"devToolsSnapshot": true, "performance": {` + otherEvents + `, "cpuProfile": %s}}`,
		"the timeline of 2019":    `{` + otherEvents + `, "cpuProfile": %s, "dartDevToolsScreen": "timeline"}`,
	} {
		if got, _, err := rows(fmt.Sprintf(wrapper, timeline), ingest.Options{}); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func withSamples(list string) string {
	return `{"type": "CpuSamples", "functions": [{"function": {"name": "f"}}], "samples": [{"stack": [0, 0]}, ` + list + `]}`
}

func TestExportWithAFilterOn(t *testing.T) {
	filtered := strings.Replace(timeline, "cpuProfileRoot", "i-0", 1)
	got, warnings, err := rows(filtered, ingest.Options{})
	if err != nil || !strings.HasSuffix(got[0], " A.f@/my app/a.dart:4 main cut") || len(warnings) != 1 {
		t.Errorf("got %q, %q, %v", got, warnings, err)
	}
}

// answer returns a CpuSamples object with functions of the given names, which have no script.
func answer(samples string, names ...string) string {
	var functions []string
	for _, name := range names {
		functions = append(functions, fmt.Sprintf(`{"function": {"name": %q}}`, name))
	}
	return `{"type": "CpuSamples", "samplePeriod": 1000, "functions": [` + strings.Join(functions, ",") + `], "samples": [` + samples + `]}`
}

func TestWalksThatTheVMGaveUp(t *testing.T) {
	got := stacks(t, answer(`{"stack": [1, 0]}, {"stack": [0]}, {"stack": [1]}, {"stack": []},
		{"stack": [2]}, {"stack": [3]}, {"stack": [4]}, {"stack": [5]}, {"stack": [6, 0]}`,
		"main", "leaf", "[Native] /lib/libc.so.6+0x85b34", "[Native] memcpy+0x2b", "[Native] 7f3c19a2b040", "bssl::",
		"<unknown Dart function>"))
	want := []string{
		"leaf main", "main", "leaf cut", "[unknown] cut",
		"[libc.so.6] cut", "memcpy cut", "[unknown] cut", "bssl::[unknown] cut", "[unknown] main",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAnOffsetInALibraryIsNoName(t *testing.T) {
	rec, err := open(answer(`{"stack": [0]}`, "[Native] libc.so.6+0x85b34"), ingest.Options{})
	if err != nil || slices.ContainsFunc(rec.Log.Frames, func(f samples.Frame) bool { return len(f.Lines) > 0 }) {
		t.Errorf("got %+v, %v", rec, err)
	}
}

func TestWeightIsTheMedianGapOfEachThread(t *testing.T) {
	// Two threads are sampled every 18 ms, and both are idle for a minute halfway.
	sampled := func(rounds int) string {
		var list []string
		for round := range rounds {
			micros := round*18_000 + 2*round/rounds*60_000_000
			list = append(list, fmt.Sprintf(`{"tid": 1, "timestamp": %d}, {"tid": 2, "timestamp": %d}`, micros, micros+5))
		}
		slices.Reverse(list)
		return answer(strings.Join(list, ","))
	}
	for rounds, want := range map[int]int64{50: 18e6, 3: 1e6} {
		rec, err := open(sampled(rounds), ingest.Options{})
		if err != nil || rec.Source.Events[0] != (samples.Event{Name: "cpu", Unit: "nanoseconds", Period: want}) {
			t.Errorf("%d rounds: got %+v, %v, want a period of %d", rounds, rec.Source.Events, err, want)
		}
	}
}

func TestAllocationTraceCountsObjects(t *testing.T) {
	const trace = `{"type": "CpuSamples", "samplePeriod": 1000,
		"functions": [{"function": {"name": "Box", "owner": {"type": "@Class", "id": "classes/7", "name": "Box"}}}, {"function": {"name": "main"}}],
		"samples": [{"stack": [0, 1], "classId": 7, "identityHashCode": 1}]}`
	rec, err := open(trace, ingest.Options{})
	if err != nil || rec.Source.Events[0] != (samples.Event{Name: "allocations", Unit: "count", Period: 1}) {
		t.Fatalf("got %+v, %v", rec, err)
	}
	if got, _, _ := rows(trace, ingest.Options{}); got[0] != "0 0/0 1 map[class:Box isolate:main] new Box main" {
		t.Errorf("got %q", got)
	}
}

func TestAnEventNamesItsIsolate(t *testing.T) {
	event := `{"type": "Event", "kind": "CpuSamples", "isolate": {"id": "isolates/4", "name": "main"}, "cpuSamples": ` + answer(`{}`) + `}`
	got, _, err := rows(`{"jsonrpc": "2.0", "method": "streamNotify", "params": {"event": `+event+`}}`, ingest.Options{})
	if err != nil || !strings.Contains(got[0], "map[isolate:isolates/4]") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	for want, test := range map[string]struct {
		content string
		// kept is the number of samples that are left when told to keep going.
		kept int
	}{
		"not recognized":                  {content: `{"type": "buffer", "version": 1}`},
		`an error, not with samples: "no`: {content: `{"jsonrpc": "2.0", "error": {"message": "no profiler"}}`},
		"the isolate has ended":           {content: `{"jsonrpc": "2.0", "result": {"type": "Sentinel", "kind": "Collected", "valueAsString": "<collected>"}}`},
		"holds no CPU profile":            {content: `{"devToolsSnapshot": true, "memory": {}}`},
		"impossible samplePeriod":         {content: strings.Replace(timeline, "250", "-1", 1)},
		"more follows the profile":        {timeline + timeline, 3},
		"offset 0x61: invalid":            {withSamples(`?`), 1},
		`"Stack" cannot be of type`:       {withSamples(`{"stack": "0"}`), 1},
		"negative index":                  {withSamples(`{"stack": [-1]}`), 1},
		"sample 2: its stack has a frame": {withSamples(`{"stack": [0, 1]}`), 1},
		"sample 2: impossible time":       {withSamples(`{"stack": [0], "timestamp": 1e30}`), 1},
		"deeper than the limit":           {withSamples(`{"stack": [` + strings.Repeat("0,", ingest.MaxStackDepth) + `0]}`), 1},
		"is its own caller":               {strings.Replace(timeline, "cpuProfileRoot", "i-3", 1), 1},
	} {
		if _, _, err := rows(test.content, ingest.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if got, warnings, _ := rows(test.content, ingest.Options{KeepGoing: true}); len(got) != test.kept || len(warnings) != min(test.kept, 1) {
			t.Errorf("%s: keeping on gives %d samples and %q, want %d", want, len(got), warnings, test.kept)
		}
	}
}

func FuzzProfile(f *testing.F) {
	f.Add(timeline, false)
	f.Add(withSamples(`{"stack": [0, 0], "truncated": true, "vmTag": "VM"}`), true)
	f.Fuzz(func(_ *testing.T, content string, keepGoing bool) {
		_, _, _ = rows(content, ingest.Options{KeepGoing: keepGoing})
	})
}
