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

// rows reads a profile, and returns a line for each sample, and the warnings.
func rows(content string, options ingest.Options) (lines, warnings []string, err error) {
	if !Service.Recognizes([]byte(content)) && !DevTools.Recognizes([]byte(content)) {
		return nil, nil, errors.New("not recognized")
	}
	rec, err := read(ingest.NewFile([]byte(content)), options)
	if err != nil {
		return nil, nil, err
	}
	names := map[uint64]string{}
	for _, code := range rec.Log.Code {
		names[code.Start] = fmt.Sprintf("%s@%s:%d", code.Name, code.File, code.Line)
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
				line += " " + names[address.Attribution()]
			}
			if s.ChainIsCut {
				line += " cut"
			}
			lines = append(lines, line)
		}
	}
	return lines, rec.Warnings, nil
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
		" 5000000 map[user_tag:shallow vm_tag:Dart]" + mix + strings.Repeat(descend, 3) + " work@/app/profile.dart:21 main@",
		" 5000000 map[user_tag:deep vm_tag:Dart]" + mix + strings.Repeat(descend, 31) + " cut",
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
	want, _, _ := rows(clean, ingest.Options{})
	last := strings.LastIndex(clean, `{"tid"`)
	for _, size := range []int{last - 1, last, last + 9} {
		got, warnings, err := rows(clean[:size], ingest.Options{})
		if err != nil || !slices.Equal(got, want[:len(want)-1]) || len(warnings) != 1 || !strings.Contains(warnings[0], ingest.CutOff) {
			t.Errorf("%d bytes: %d of %d samples, warnings %q, error %v", size, len(got), len(want), warnings, err)
		}
	}
}

const timeline = `{"type": "_CpuProfileTimeline", "samplePeriod": 250, "stackDepth": 3,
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
		"10000 7/8 250000 map[user_tag:Default vm_tag:Dart] A.f@/my app/a.dart:4 main@:0",
		"20000 7/9 250000 map[] g@:0 A.f@/my app/a.dart:4 main@:0 cut",
		"30000 7/9 250000 map[] g@:0 cut",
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
	return `{"type": "CpuSamples", "functions": [{"function": {"name": "f"}}], "samples": [{"stack": [0]}, ` + list + `]}`
}

func TestEmptyStack(t *testing.T) {
	got, _, err := rows(withSamples(`{"stack": []}`), ingest.Options{})
	if want := []string{"0 0/0 1 map[] f@:0", "0 0/0 1 map[] [unknown]@:0 cut"}; err != nil || !slices.Equal(got, want) {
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
		"holds no CPU profile":            {content: `{"devToolsSnapshot": true, "memory": {}}`},
		"impossible samplePeriod":         {content: strings.Replace(timeline, "250", "-1", 1)},
		"more follows the profile":        {timeline + timeline, 3},
		"offset 0x5e: invalid":            {withSamples(`?`), 1},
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
