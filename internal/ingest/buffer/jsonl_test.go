package buffer

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/ingest"
	"github.com/stackmend/stackmend/samples"
)

const (
	headerLine = `{"type":"buffer","version":1,"arch":"arm64"}` + "\n"
	sampleLine = `{"type":"sample","time":1,"pc":2}` + "\n"
)

func cleanText(t testing.TB) string {
	data, err := os.ReadFile("testdata/clean.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r", "")
}

// clean is what testdata/clean.jsonl says.
func clean() content {
	return content{
		Source: samples.Source{Arch: samples.AMD64, Events: []samples.Event{{Name: "cpu", Unit: "nanoseconds", Period: 1e6}}},
		Log: codeindex.Log{
			Code: []codeindex.Code{{
				Name: "parse", Start: 0x1000, Size: 64, PID: codeindex.EveryProcess, Kind: codeindex.VM,
				Life: codeindex.Span{From: 10, Until: 900}, Bytes: []byte{0x55, 0x48, 0x89, 0xe5},
			}},
			Mappings: []codeindex.Mapping{{
				Path: "/lib/libvm.so", Start: 0x3000, Size: 4096, PID: 7, Life: codeindex.Always, BuildID: "abcdef01",
			}},
		},
		Samples: []samples.Sample{{
			Time: 500, Weight: 1e6, PID: 7, TID: 7, SP: 0x7f00, FP: 0x7f20, Marker: 0x1008,
			Has:    samples.HasPID | samples.HasTID | samples.HasSP | samples.HasFP | samples.HasMarker,
			Chain:  []samples.Address{{Raw: 0x2010, Kind: samples.Exact}, {Raw: 0x3010}, {Raw: 0xffffffffff600abc}},
			Labels: samples.NewLabels(map[string]string{"vm_tag": "Dart"}),
		}, {
			Time: 600, Weight: 3, Chain: []samples.Address{{Raw: 0x1004, Kind: samples.Return}},
			StackBytes: []byte("secret stack bytes"),
		}},
	}
}

func TestJSONAsPeopleWriteIt(t *testing.T) {
	for situation, edits := range map[string][]string{
		"clean":                       {},
		"CRLF":                        {"\n", "\r\n"},
		"blank lines":                 {"\n", "\n\n \t\n"},
		"no final newline":            {"dGVz\"}\n", `dGVz"}`},
		"spaces":                      {`":`, `" : `, `,"`, ",\t\"", "{", " { ", "]", " ] "},
		"type last":                   {`"type":"code",`, "", `Q=="`, `Q==","type":"code"`},
		"upper-case hex":              {"0x7f00", "0X7F00", "abcdef01", "ABCDEF01", "600abc", "600ABC"},
		"padded hex":                  {"0x1000", "0x00000000000000001000"},
		"addresses as numbers":        {`"0x1000"`, "4096", `"0xffffffffff600abc"`, "18446744073699068604"},
		"numbers as strings":          {":500", `:"500"`, `"size":64`, `"size":"0x40"`},
		"whole floats":                {"1000000", "1e6", ":500", ":500.0"},
		"null for absent":             {`"weight":3`, `"weight":3,"sp":null,"callers":null,"labels":null`, `"Dart"`, `"Dart","x":null`},
		"empty for absent":            {`"weight":3`, `"weight":3,"callers":[],"labels":{}`},
		"an empty map from Lua":       {`"weight":3`, `"weight":3,"labels":[]`},
		"escapes":                     {"/lib/", `\/lib\/`, `"time"`, `"\u0074ime"`, "0x3010", `0x\u0033010`},
		"unpadded base64":             {"Q==", "Q"},
		"1 for true":                  {"true", "1"},
		"another name for the arch":   {"x86_64", "amd64"},
		"the writer's own fields":     {`"pid":7`, `"_gc":{"a":[1,{"b":"}]"}]},"pid":7,"_ids":["]",[]],"_n":-1.5e3,"_q":["\"]"]`},
		"a near name beside the real": {`"weight":3`, `"weight":3,"height":9`},
		"version 2":                   {`"version":1`, `"version":2,"_build":7`},
	} {
		t.Run(situation, func(t *testing.T) {
			text := cleanText(t)
			for edit := range slices.Chunk(edits, 2) {
				if !strings.Contains(text, edit[0]) {
					t.Fatalf("the file has no %s", edit[0])
				}
				text = strings.ReplaceAll(text, edit[0], edit[1])
			}
			checkSame(t, mustLoad(t, JSONLines, []byte(text)), clean())
		})
	}
}

func sampleWith(fields string) string {
	return headerLine + `{"type":"sample","time":1,"pc":2,` + fields + "}\n"
}

func TestJSONErrors(t *testing.T) {
	var events strings.Builder
	for i := range maxEvents + 1 {
		fmt.Fprintf(&events, `{"type":"sample","time":1,"pc":2,"event":"e%d"}`+"\n", i)
	}
	for _, test := range []struct{ situation, text, want string }{
		{"camel case", sampleWith(`"pcMarker":3`), `line 2: sample: unknown field "pcMarker"; did you mean "pc_marker"?`},
		{"camel case in code", headerLine + `{"type":"code","name":"f","start":1,"size":1,"compiledAt":3}`, `did you mean "compiled_at"?`},
		{"misspelled type", headerLine + `{"type":"Sample"}`, `line 2: unknown record type "Sample"; did you mean "sample"?`},
		{"misspelled type key", headerLine + `{"Type":"sample"}`, `did you mean "type"?`},
		{"no type", headerLine + "\n{}\n", `line 3: a record's "type" must be one of buffer, code,`},
		{"an unknown type", headerLine + `{"type":"stub"}`, `line 2: a record's "type" must be one of`},
		{"no pc", headerLine + `{"type":"sample","time":1,"pc":null}`, `line 2: sample: "pc" is missing`},
		{"a field twice", sampleWith(`"pc":3`), `"pc" is given twice`},
		{"hex without 0x", sampleWith(`"sp":"7f00"`), `"sp" must be a whole number`},
		{"hex that looks decimal", sampleWith(`"sp":"00401000"`), `"sp" must be a whole number`},
		{"65 bits in hex", sampleWith(`"sp":"0x10000000000000000"`), `at most 64 bits`},
		{"65 bits in decimal", sampleWith(`"sp":18446744073709551616`), `at most 64 bits`},
		{"a rounded address", sampleWith(`"sp":1.8446744073699068e19`), `too large to be exact`},
		{"a fraction", sampleWith(`"weight":0.5`), `"weight" must be a whole number`},
		{"a negative weight", sampleWith(`"weight":-1`), `"weight" must not be negative`},
		{"a negative address", sampleWith(`"fp":-8`), `"fp" must not be negative`},
		{"a pid past int64", sampleWith(`"pid":9223372036854775808`), `"pid" is out of range`},
		{"a null caller", sampleWith(`"callers":[1,null]`), `"callers" item 2 must be a whole number`},
		{"callers in a string", sampleWith(`"callers":"[1]"`), `"callers" must be a list`},
		{"a broken list", sampleWith(`"callers":[1,,2]`), `"callers" is not valid JSON`},
		{"a nested label", sampleWith(`"labels":{"a":[]}`), `"labels" item 1 must be a string`},
		{"an unknown letter", sampleWith(`"address_kinds":"ex"`), `must consist of the letters "rec"`},
		{"an unknown kind", headerLine + `{"type":"code","name":"f","start":1,"size":1,"kind":"jit"}`, `one of vm, native, kernel, trampoline`},
		{"freed too early", headerLine + `{"type":"code","name":"f","start":1,"size":1,"compiled_at":5,"freed_at":0}`, `"freed_at" is before`},
		{"a path as build id", headerLine + `{"type":"mapping","path":"a","start":1,"size":1,"build_id":"../a"}`, `must be hex digits`},
		{"a newer version", `{"arch":[],"type":"buffer","version":3}`, `version 3, which is newer`},
		{"no header", sampleLine, `the "buffer" record is missing`},
		{"a stack and no arch", strings.Replace(sampleWith(`"stack":"AAAA"`), `,"arch":"arm64"`, "", 1), `needs an "arch"`},
		{"one event with two units", headerLine + `{"type":"event","name":"a"}` + "\n" + `{"type":"event","name":"a","unit":"b"}`, "declared twice"},
		{"a JSON array", "[" + headerLine + "]", "line 1: not a JSON object; a buffer has one whole JSON object on each line"},
		{"indented", "{\n" + headerLine[1:], "line 1: the record does not end; a buffer has one"},
		{"commas between lines", headerLine[:len(headerLine)-1] + ",\n", "line 1: text follows the record"},
		{"a whole last line that is wrong", headerLine + `{"type":"sample",}`, "line 2: the record is not valid JSON at column 18"},
		{"too deep a stack", sampleWith(`"callers":[` + strings.Repeat("1,", ingest.MaxStackDepth-1) + "1]"), "too many items; the limit is 65535"},
		{"too long a label", sampleWith(`"labels":{"a":"` + strings.Repeat("x", ingest.MaxStringBytes+1) + `"}`), "longer than the limit"},
		{"too long a line", headerLine + strings.Repeat(" ", ingest.MaxLineBytes+blockBytes+1e5), "line 2: the line is longer than the limit"},
		{"too deep a nest", sampleWith(`"x":` + strings.Repeat("[", 1e6) + strings.Repeat("]", 1e6)), "line 2: the record is not valid JSON"},
		{"too many events", headerLine + events.String(), "more events than the limit"},
		{"damage in a later block", headerLine + strings.Repeat(sampleLine, 200_000) + "x\n", "line 200002: not a JSON object"},
	} {
		if _, _, err := load(JSONLines, []byte(test.text), false); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %s", test.situation, err, test.want)
		}
	}
}

func TestEvents(t *testing.T) {
	got := mustLoad(t, JSONLines, []byte(sampleWith(`"event":"misses"`)+sampleLine+
		`{"type":"sample","time":1,"pc":2,"event":"alloc"}
		{"type":"event","name":"cpu","unit":"nanoseconds","period":10}
		{"type":"event","name":"alloc","unit":"bytes","period":512}`))
	var summary []string
	for _, s := range got.Samples {
		event := got.Source.Events[s.Event]
		summary = append(summary, fmt.Sprint(event.Name, " ", s.Weight, " ", event.Unit))
	}
	if want := []string{"misses 1 count", "cpu 10 nanoseconds", "alloc 512 bytes"}; !slices.Equal(summary, want) {
		t.Errorf("got %q, want %q", summary, want)
	}
}

func TestJSONCutOffAnywhere(t *testing.T) {
	text := cleanText(t)
	for end := strings.Index(text, "\n"); end < len(text); end++ {
		got, warnings, err := load(JSONLines, []byte(text[:end]), false)
		whole, wantWarnings := strings.Count(text[:end+1], "\n"), 1
		if text[end] == '\n' || text[end-1] == '\n' {
			wantWarnings = 0
		}
		records := 1 + len(got.Log.Code) + len(got.Log.Mappings) + len(got.Samples)
		if err != nil || records != whole || len(warnings) != wantWarnings {
			t.Fatalf("cut at %d: %d of %d records, warnings %q, error %v", end, records, whole, warnings, err)
		}
	}
}

func TestJSONWarnings(t *testing.T) {
	for _, test := range []struct {
		situation, text string
		keepGoing       bool
		want            string
	}{
		{"zeros after a crash", sampleLine + sampleLine + "\x00\x00\x00", false, "line 4: the file is cut off here; the lines before it were read"},
		{
			"damaged lines", "{\n" + sampleLine + `{"type":"sample"}` + "\nx\n" + sampleLine, true,
			"left out 3 of the records; the first is at line 2: the record does not end; a buffer has one whole JSON object on each line",
		},
		{
			"too long a line", sampleLine + strings.Repeat("x", ingest.MaxLineBytes+2*blockBytes) + "\n" + sampleLine, true,
			"left out 1 of the records; the first is at line 3: the line is longer than the limit of 64 MiB",
		},
	} {
		got, warnings, err := load(JSONLines, []byte(headerLine+test.text), test.keepGoing)
		if err != nil || len(got.Samples) != 2 || !slices.Equal(warnings, []string{test.want}) {
			t.Errorf("%s: %d samples, warnings %q, error %v", test.situation, len(got.Samples), warnings, err)
		}
	}
}

func TestKeepGoingStopsAtANewerVersion(t *testing.T) {
	if _, _, err := load(JSONLines, []byte("x\n"+`{"type":"buffer","version":3}`+"\n"+sampleLine), true); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("got %v", err)
	}
}

// Whatever is lost from a line, the stack's text must not end up in a message as another field's.
func TestMessagesHideStackBytes(t *testing.T) {
	text := cleanText(t)
	secret := strings.Index(text, "c2VjcmV0")
	for from := range secret {
		for _, to := range []int{secret - 1, secret} {
			_, warnings, err := load(JSONLines, []byte(text[:from]+text[to:]), true)
			if message := fmt.Sprint(warnings, err); strings.Contains(message, "c2Vj") || strings.Contains(message, "secret") {
				t.Fatal(message)
			}
		}
	}
}

func TestNoAllocationPerSample(t *testing.T) {
	c := manySamples(50_000)
	for i := range c.Samples {
		c.Samples[i].Labels = samples.NewLabels(map[string]string{"parity": fmt.Sprint(i % 2)})
		c.Samples[i].StackBytes = bytes.Repeat([]byte{byte(i)}, 8)
	}
	for _, form := range forms {
		file, batch := ingest.NewFile(c.encode(t, form.newWriter, len(c.Samples))), new(samples.Batch)
		allocations := testing.AllocsPerRun(1, func() {
			recording, err := form.format.Read(file, ingest.Options{Cores: 1})
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = recording.Close() }()
			for chunk := range recording.Chunks {
				release, _ := chunk(batch)
				release()
				batch.Reset()
			}
		})
		if allocations > float64(len(c.Samples))/10 {
			t.Errorf("%s: %.0f allocations for %d samples", form.name, allocations, len(c.Samples))
		}
	}
}
