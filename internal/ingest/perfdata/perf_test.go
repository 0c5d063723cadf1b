package perfdata

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/internal/testenv"
)

// TestAgainstPerfScript compares each event's count and weight in real recordings with perf's own.
func TestAgainstPerfScript(t *testing.T) {
	perf := testenv.Perf(t)
	const busy = "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done; ls / >/dev/null"
	for name, options := range map[string]string{
		"frame pointers": "-e cpu-clock -g",
		"DWARF and zstd": "-e cpu-clock --call-graph dwarf -z",
		"pipe":           "-e cpu-clock -g -o -",
		"threads":        "-e cpu-clock -g --threads",
		"fixed periods":  "-e task-clock,page-faults/period=3/ -c 500000",
		"counter reads":  "-e {cpu-clock,page-faults}:S",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "perf.data")
			record := slices.Concat([]string{"record", "-qNB", "--no-bpf-event", "-o", path}, strings.Fields(options), []string{"sh", "-c", busy})
			if stream := testenv.Run(t, perf, record...); stream != "" {
				if err := os.WriteFile(path, []byte(stream), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			type total struct{ count, weight int64 }
			got, want := map[string]total{}, map[string]total{}
			for line := range strings.Lines(testenv.Run(t, perf, "script", "-G", "-i", path, "-F", "period,event")) {
				words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" :/", r) })
				period, _ := strconv.ParseInt(words[0], 10, 64)
				want[words[1]] = total{want[words[1]].count + 1, want[words[1]].weight + period}
			}
			rec, rows := openFile(t, path)
			for _, row := range rows {
				event := rec.Source.Events[row.Event].Name
				got[event] = total{got[event].count + 1, got[event].weight + row.Weight}
			}
			expect(t, "totals", got, want)
			expect(t, "samples, mappings and no warning", fields{len(rows) > 0, len(rec.Log.Mappings) > 0, rec.Warnings}, fields{true, true, []string{}})
		})
	}
}
