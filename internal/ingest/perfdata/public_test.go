package perfdata

import (
	"flag"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/internal/ingest/input"
	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
)

var mutations = flag.Int("mutations", 500, "how many damaged copies of the public recordings to read")

func openFile(t testing.TB, path string) (*ingest.Recording, []samples.Sample) {
	t.Helper()
	rec, err := input.Open(t.Context(), path, []ingest.Format{Format}, ingest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = rec.Close() })
	rows, err := readRows(rec)
	if err != nil {
		t.Fatal(err)
	}
	return rec, rows
}

func readRows(rec *ingest.Recording) (rows []samples.Sample, err error) {
	for chunk := range rec.Chunks {
		var batch samples.Batch
		release, err := chunk(&batch)
		if err != nil {
			return nil, err
		}
		for i := range batch.Len() {
			row := batch.Row(i)
			row.StackBytes = slices.Clone(row.StackBytes)
			rows = append(rows, row)
		}
		if release != nil {
			release()
		}
	}
	return rows, nil
}

func TestPublicRecordingsMatchTheirManifest(t *testing.T) {
	manifest, err := os.ReadFile(testenv.Public(t, "MANIFEST.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(manifest)) {
		fields := strings.Split(line, "\t")
		if fields[1] != "perf.data" {
			continue
		}
		t.Run(path.Base(fields[0]), func(t *testing.T) {
			rec, rows := openFile(t, testenv.Public(t, fields[0]))
			features := strings.Split(fields[4], ",")
			if slices.Contains(features, "read") {
				// The manifest counts the sampled event alone.
				rows = slices.DeleteFunc(rows, func(s samples.Sample) bool { return s.Event != 0 })
			}
			var weight int64
			for _, row := range rows {
				weight += row.Weight
			}
			if strconv.Itoa(len(rows)) != fields[2] || strconv.FormatInt(weight, 10) != fields[3] {
				t.Errorf("%d samples of weight %d, want %s of weight %s", len(rows), weight, fields[2], fields[3])
			}
			if arch := strings.Replace(string(rec.Source.Arch), "arm64", "aarch64", 1); !slices.Contains(features, arch) && !slices.Contains(features, "no-arch") {
				t.Errorf("architecture %q is not among %q", arch, features)
			}
			if got, want := rec.Source.Clock == samples.Monotonic, slices.Contains(features, "clock-monotonic"); got != want {
				t.Errorf("clock %q, with features %q", rec.Source.Clock, features)
			}
			if got, want := len(rec.Warnings) > 0, slices.Contains(features, "auxtrace"); got != want {
				t.Errorf("warnings %q, with features %q", rec.Warnings, features)
			}
		})
	}
}

func TestMutatedPublicRecordingsEndInAResultOrAnError(t *testing.T) {
	paths, _ := filepath.Glob(testenv.Public(t) + "/*/*.data*")
	random := rand.New(rand.NewPCG(1, 2))
	for _, path := range paths {
		whole, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for round := range *mutations / len(paths) {
			data := slices.Clone(whole)
			for range 1 + random.IntN(8) {
				// Half of the changes fall in the header, where they count most.
				data[random.IntN([]int{len(data), 512}[random.IntN(2)])] = byte(random.Uint32())
			}
			keepGoing := round%2 == 0
			if rec, _, err := readBytes(data, keepGoing); keepGoing && rec != nil && err != nil {
				t.Fatalf("%s, round %d: the first pass missed damage: %v", path, round, err)
			}
		}
	}
}
