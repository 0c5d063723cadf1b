package cli

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/stackmend/stackmend/internal/testenv"
	"github.com/stackmend/stackmend/samples"
)

const secrets = "rbp-KEY!" + "walked?!" + "ON-STACK" + "in-rbx#4"

// spellings returns the ways in which an output may hold a word, or the address before it.
func spellings(word uint64) (all [][]byte) {
	for _, w := range []uint64{word, word - 1} {
		all = append(all, binary.LittleEndian.AppendUint64(nil, w), binary.BigEndian.AppendUint64(nil, w), binary.AppendUvarint(nil, w),
			fmt.Appendf(nil, "%x", w), fmt.Appendf(nil, "%X", w), fmt.Appendf(nil, "%d", w))
	}
	return all
}

// unpacked returns data, followed by all that lies in it compressed or in base64.
func unpacked(data []byte) []byte {
	all := slices.Clone(data)
	add := func(r io.Reader) {
		inner, _ := io.ReadAll(r) // what follows a stream is no part of it
		all = append(all, unpacked(inner)...)
	}
	for at := range data {
		switch rest := data[at:]; {
		case bytes.HasPrefix(rest, []byte("\x1f\x8b\x08")):
			if r, err := gzip.NewReader(bytes.NewReader(rest)); err == nil {
				add(r)
			}
		case bytes.HasPrefix(rest, []byte("\x28\xb5\x2f\xfd")):
			r, _ := zstd.NewReader(bytes.NewReader(rest), zstd.WithDecoderConcurrency(1))
			add(r)
			r.Close()
		}
	}
	for _, text := range base64Text.FindAll(data, -1) {
		add(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(text)))
	}
	return all
}

var base64Text = regexp.MustCompile(`[A-Za-z0-9+/]{20,}=*`)

func holdsWord(data []byte, word uint64) bool {
	return slices.ContainsFunc(spellings(word), func(spelling []byte) bool { return bytes.Contains(data, spelling) })
}

// leaksIn returns the secrets that data holds.
func leaksIn(data []byte) (found []string) {
	data = unpacked(data)
	for secret := range slices.Chunk([]byte(secrets), 8) {
		if holdsWord(data, binary.LittleEndian.Uint64(secret)) {
			found = append(found, string(secret))
		}
	}
	return found
}

func (s *session) read(name string) []byte {
	data, err := os.ReadFile(s.path(name))
	s.check(err)
	return data
}

// runWithSecrets returns all that a command prints.
func (s *session) runWithSecrets(name string, args ...string) []byte {
	cmd := exec.CommandContext(s.Context(), name, args...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), "SECRETS="+secrets, "DEBUGINFOD_URLS=")
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return out
}

func (s *session) buildSecrets() {
	testenv.Run(s, "gcc", "-O2", "-fomit-frame-pointer", "-mno-red-zone", "-o", s.path("secrets"), testenv.Repo("testdata", "programs", "secrets.c"))
}

func TestRecordKeepsNoSecret(t *testing.T) {
	s := newSession(t)
	s.buildSecrets()
	s.runWithSecrets("stackmend", "record", "--wall", "-o", "run.buffer", "./secrets")
	if found := leaksIn(s.read("run.buffer")); found != nil {
		t.Errorf("the buffer holds %q", found)
	}
	if !holdsWord(unpacked(s.read("run.buffer")), uint64(s.rows()[0].Time)) {
		t.Error("the search does not see into the buffer")
	}
	if folded := s.folded(); !strings.Contains(folded, ";main;hold ") {
		t.Errorf("true frames are lost:\n%s", folded)
	}
}

func TestRecordCopiesGeneratedCodeButNoSecret(t *testing.T) {
	s := newSession(t)
	s.buildSecrets()
	perfMap := s.runWithSecrets("stackmend", "record", "-q", "--runtimes", "-o", "run.buffer", "./secrets", "jit")
	if _, err := os.Stat(regexp.MustCompile(`/tmp/perf-\d+.map`).FindString(string(perfMap))); err == nil {
		t.Errorf("%s is left behind", perfMap)
	}
	if found := leaksIn(s.read("run.buffer")); found != nil {
		t.Errorf("the buffer holds %q", found)
	}
	// The leaf has no frame, so only its bytes can show its caller.
	folded := s.folded()
	if right := strings.Count(folded, ";mid;leaf"); right == 0 || right != strings.Count(folded, "leaf") {
		t.Errorf("leaf should always be under mid:\n%s", folded)
	}
}

func TestNoOutputOfPerfDataHoldsASecret(t *testing.T) {
	for _, callGraph := range []string{"fp", "dwarf,1024"} {
		t.Run(callGraph, func(t *testing.T) {
			s := newSession(t)
			s.buildSecrets()
			s.runWithSecrets("perf", "record", "-qN", "--no-bpf-event", "-e", "cpu-clock:u", "-F", "499", "--call-graph", callGraph, "-o", "perf.data", "./secrets")
			if leaksIn(s.read("perf.data")) == nil {
				t.Fatal("perf saved no secret")
			}
			s.check(os.WriteFile(s.path("none.yaml"), []byte("visitors: []\n"), 0o600))
			s.check(os.WriteFile(s.path("default.yaml"), []byte("visitors: [default]\n"), 0o600))
			outputs := map[string][]byte{}
			for _, chain := range []string{"none", "default"} {
				args := []string{"process", "perf.data", "-c", chain + ".yaml"}
				extensions := []string{".pb.gz", ".arrow", ".parquet", ".folded", ".html"}
				for _, extension := range extensions {
					args = append(args, "-o", chain+extension)
				}
				outputs[chain+" summary"] = s.runWithSecrets("stackmend", args...)
				for _, extension := range extensions {
					outputs[chain+extension] = s.read(chain + extension)
				}
				outputs[chain+" firefox"] = s.runWithSecrets("stackmend", "process", "perf.data", "-q", "-c", chain+".yaml", "--format", "firefox", "-o", "-")
				outputs[chain+" explain"] = s.runWithSecrets("stackmend", "explain", "perf.data", "-c", chain+".yaml", "--function", ".", "-n", "1000")
			}
			outputs["pack as text"] = s.runWithSecrets("stackmend", "pack", "perf.data", "-o", "-")
			s.runWithSecrets("stackmend", "pack", "perf.data", "-o", "run.buffer")
			outputs["pack"] = s.read("run.buffer")
			for name, output := range outputs {
				if found := leaksIn(output); found != nil {
					t.Errorf("%s holds %q", name, found)
				}
			}

			rows := s.rows()
			pc := rows[len(rows)/2].Chain[0].Raw
			for _, name := range []string{"none.pb.gz", "none.arrow", "none.parquet", "none explain", "pack", "pack as text"} {
				if !holdsWord(unpacked(outputs[name]), pc) {
					t.Errorf("the search does not see into %s", name)
				}
			}
			folded := string(outputs["default.folded"])
			if s.folded() != folded {
				t.Errorf("the packed buffer gives\n%s\nand perf.data\n%s", s.folded(), folded)
			}
			if callGraph == "fp" && !strings.Contains(folded, samples.Truncated+";hold ") {
				t.Errorf("the broken chain is not marked:\n%s", folded)
			}
		})
	}
}
